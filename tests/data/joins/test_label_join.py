import pytest
from hypothesis import given
from hypothesis import strategies as st

from restudy.data.joins.label_join import AmbiguousLabelsError, join_labels
from restudy.errors import DataError

NAMES = ["K1", "K2", "K10", "K1_b", "K11", "K12"]
IDS = {name: f"id-{name}" for name in NAMES}


def get_joined_ids(labels, mapping=IDS, pattern=None):
    ids_by_index = join_labels("values.tsv", labels, [mapping], pattern).ids_by_index
    return [ids_by_index.get(index) for index in range(len(labels))]


@given(
    st.permutations(NAMES),
    st.sampled_from(["", "counts.", "/data/star/", "Sample_"]),
    st.sampled_from(["", ".sorted.bam", "_L001_R1", " (reads)", "Aligned.out.bam"]),
    st.sampled_from([str, str.lower]),
)
def test_decorated_labels_join_in_any_order(names, prefix, suffix, change_case):
    names = [name for name in names if name != "K1_b" or not suffix[:1].isalpha()]
    labels = ["gene", *(change_case(prefix + name + suffix) for name in names)]
    assert get_joined_ids(labels) == [None, *map(IDS.get, names)]


def test_a_label_joins_the_only_name_that_contains_it():
    mapping = {"liver, donor A7": "a", "liver, donor A70": "b", "lung, donor B2": "c"}
    assert get_joined_ids(["B2", "liver", "A70", "A7"], mapping) == ["c", None, "b", "a"]


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["1", "2", "3"], ["gene_1", "gene_2", "gene_3"]),
        (["donor 1001", "donor 1002", "donor 1003"], ["1001", "1002", "1003"]),
        (["C1", "C2", "C3"], ["ABC1", "ABC2", "ABC3"]),
        (["C1", "C2", "C3"], ["C10", "C20", "C30"]),
    ],
)
def test_numbers_and_fragments_of_words_do_not_join(names, labels):
    assert get_joined_ids(labels, dict(zip(names, names, strict=True))) == [None] * 3


@pytest.mark.parametrize(
    ("templates", "expected"),
    [
        (["{0}.reads", "{0}.TPM"], ["{sample}.reads", "{sample}.TPM"]),
        (["{0}_S{1}_reads", "{0}_S{1}_TPM"], ["*reads", "*TPM"]),
        (["{0}-01A-A{1}-07", "{0}-11A-A{1}-07"], ["{sample}-01*", "{sample}-11*"]),
    ],
)
def test_each_pattern_in_the_error_selects_one_label_per_sample(templates, expected):
    labels = [text.format(name, n) for text in templates for n, name in enumerate(NAMES)]
    with pytest.raises(AmbiguousLabelsError, match="sample_pattern") as error:
        get_joined_ids(labels)
    assert error.value.patterns == expected
    assert get_joined_ids(labels, pattern=expected[0]) == [*IDS.values(), *[None] * 6]
    assert get_joined_ids(labels, pattern=expected[1]) == [*[None] * 6, *IDS.values()]


def test_a_pattern_overrides_whole_names():
    labels = [*NAMES, *(f"{name}_raw" for name in NAMES)]
    assert get_joined_ids(labels) == [*IDS.values(), *[None] * 6]
    assert get_joined_ids(labels, pattern="{sample}_raw") == [*[None] * 6, *IDS.values()]


@pytest.mark.parametrize("suffix", ["", ".bam"])
def test_two_keys_that_disagree_are_an_error(suffix):
    accessions, titles = {"GSM1": "GSM1", "GSM2": "GSM2"}, {"A1": "GSM1", "A2": "GSM2"}
    libraries = {"A2": "GSM1", "A1": "GSM2"}
    with pytest.raises(DataError, match=r"both GSM1 and GSM2.*samples_by"):
        join_labels("values.tsv", [f"A1{suffix}", f"A2{suffix}"], [accessions, titles, libraries])


@pytest.mark.parametrize("separator", ["-", "."])
def test_a_normal_sample_does_not_replace_a_missing_tumour(separator):
    participants = {f"TCGA-A1-A00{index}": f"id{index}" for index in range(4)}
    labels = [
        f"{name}-{sample_type}A".replace("-", separator)
        for name, sample_type in zip(participants, ["01", "01", "06", "11"], strict=True)
    ]
    with pytest.raises(AmbiguousLabelsError, match="3 participants match a tumour and 1 a normal"):
        get_joined_ids(labels, participants)
    assert get_joined_ids(labels, participants, "{sample}-0*") == ["id0", "id1", "id2", None]
    assert get_joined_ids(labels, participants, "{sample}-*") == list(participants.values())
