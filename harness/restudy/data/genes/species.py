"""The species whose gene_info NCBI publishes as a file of its own."""

from restudy.data.download.file_locator import NCBI_FTP_URL
from restudy.spec.schema.file_specs import ReferenceSpec

HUMAN = "Homo sapiens"
_SPECIES_BY_DIRECTORY = {
    "Mammalia": (
        HUMAN,
        "Mus musculus",
        "Rattus norvegicus",
        "Bos taurus",
        "Sus scrofa",
        "Pan troglodytes",
    ),
    "Non-mammalian_vertebrates": ("Danio rerio", "Gallus gallus", "Xenopus laevis"),
    "Invertebrates": ("Drosophila melanogaster", "Caenorhabditis elegans"),
    "Fungi": ("Saccharomyces cerevisiae",),
    "Plants": ("Arabidopsis thaliana",),
}


def _build_gene_info_spec(directory: str, species: str) -> ReferenceSpec:
    path = f"gene/DATA/GENE_INFO/{directory}/{species.replace(' ', '_')}.gene_info.gz"
    return ReferenceSpec(
        kind="gene_info",
        file=path,
        url=f"{NCBI_FTP_URL}/{path}",
        version="as downloaded; NCBI updates it daily",
        licence="public domain",
    )


GENE_INFO_SPECS = {
    species: _build_gene_info_spec(directory, species)
    for directory, all_species in _SPECIES_BY_DIRECTORY.items()
    for species in all_species
}
"""By the species' name as GEO writes it."""
