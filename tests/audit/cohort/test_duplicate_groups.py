from itertools import combinations

from restudy.audit.cohort.duplicates import group_linked_samples


def test_groups_grow_with_the_samples_and_not_their_pairs():
    visits = [("a", f"v{index:02}") for index in range(30)]
    chain = [(("a", "z"), ("a", "y")), (("a", "y"), ("a", "x"))]
    groups = group_linked_samples([*chain, *combinations(visits, 2)])
    assert groups == [visits, [("a", "x"), ("a", "y"), ("a", "z")]]
