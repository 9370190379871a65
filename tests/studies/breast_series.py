"""Generated breast cancer series with the keys, codes, platforms and scales of the real ones."""

import numpy as np

from tests.helpers import geo_files

NAMED_GENES = ["ATP4B", "FBXO22", "FCN2", "RRP8", "SMEK2", "TET3", "MKI67", "AR"]
GENES = [*NAMED_GENES, *(f"GENE{index}" for index in range(13_000))]
RESPONSE_GENE_COUNT = 6
"""This many of the first genes are higher in responders."""
GENES_PER_PHENOTYPE = 60
"""Each of three phenotypes has this many marker genes, after the named ones."""
PROBE_COUNTS = {"GPL96": 22_283, "GPL570": 54_675}


def _describe_hatzis_sample(index, name, er_status, is_responder):
    return {
        "sample id": name,
        "source": "ISPY" if index % 8 == 0 else "MDACC",
        "age_years": 30 + index * 7 % 41,
        "er_status_ihc": er_status,
        "pr_status_ihc": "P" if index % 17 == 16 else er_status,
        "her2_status": "P" if index % 23 == 22 else "N",
        "clinical_t_stage": f"T{1 + index // 5 % 4}",
        "clinical_nodal_status": f"N{index // 2 % 4}",
        "clinical_ajcc_stage": ["IIA", "IIB", "IIIA", "Inflammatory"][index // 7 % 4],
        "grade": ["2", "3", "3", "1", "3", "2", "4=Indeterminate"][index % 7],
        "pathologic_response_pcr_rd": "pCR" if is_responder else "RD",
        "pathologic_response_rcb_class": "RCB-0/I"
        if is_responder
        else ["RCB-II", "RCB-III"][index % 2],
        "drfs_1_event_0_censored": int(index % 5 < (1 if is_responder else 3)),
        "drfs_even_time_years": 0.5 + index * 13 % 70 / 10,
        "pam50_class": ["Basal", "Basal", "Her2", "Normal", "Basal"][index % 5],
        "dlda30_prediction": "pCR" if is_responder else "RD",
    }


def _describe_maqc_sample(index, name, er_status, is_responder):
    return {
        "age": None if index == 3 else 30 + index % 41,
        "pcr_vs_rd": "pCR" if is_responder else "RD",
        "er_status": er_status,
        "pr_status": "P" if index == 10 else er_status,
        "her2 status": "P" if index == 9 else "N",
        "bmngrd": 1 + index % 3,
    }


def _describe_tabchy_sample(index, name, er_status, is_responder):
    return {
        "age": 30 + index % 41,
        "pcr or rd": "pCR" if is_responder else "RD",
        "er status": er_status,
        "pr status": er_status,
        "her 2 status": "N",
        "bmn grade": ["2", "3", "N/A"][index % 3],
    }


def _describe_miyake_sample(index, name, er_status, is_responder):
    status_text = {"N": "negative", "P": "positive"}[er_status]
    return {
        "age": 30 + index % 41,
        "clinical stage": ["IIA", "IIB"][index % 2],
        "lymph node status": ["N0", "positive"][index // 2 % 2],
        "histological grade": 1 + index // 3 % 3,
        "er status ihc": status_text,
        "pr status ihc": status_text,
        "her2 status fish": "negative",
        "pathologic response pcr ncr": "pCR" if is_responder else "nCR",
    }


SERIES_FORMATS = {
    "GSE25055": (_describe_hatzis_sample, "GPL96", "{}"),
    "GSE25065": (_describe_hatzis_sample, "GPL96", "{}"),
    "GSE20194": (_describe_maqc_sample, "GPL96", "BR_FNA_{}"),
    "GSE20271": (_describe_tabchy_sample, "GPL96", "breast cancer {}"),
    "GSE32646": (_describe_miyake_sample, "GPL570", "Breast cancer tumor {}"),
}
"""By accession: the function for a sample's characteristics, the platform and the title."""


def write_series(root, sample_names):
    """Write a GEO mirror. `sample_names` is by series. Every third sample is a responder."""
    mirror, rng = geo_files.GeoDirectory(root), np.random.default_rng(0)
    mirror.write_gene_info([(n, gene, (), f"ENSG{n:011d}") for n, gene in enumerate(GENES, 1)])
    designs = {
        name: geo_files.make_array_design(GENES, size) for name, size in PROBE_COUNTS.items()
    }
    for platform, design in designs.items():
        mirror.write_platform(platform, design)
    baselines = rng.uniform(5, 11, (len(GENES), 1))
    for number, (series, names) in enumerate(sample_names.items(), 1):
        describe_sample, platform, title = SERIES_FORMATS[series]
        indices = np.arange(len(names))
        is_responder = indices % 3 == 0
        genes = baselines + rng.normal(0, 0.1, baselines.shape) + np.zeros(len(names))
        genes[:RESPONSE_GENE_COUNT] += 3 * is_responder
        for phenotype in range(3):
            first = len(NAMED_GENES) + phenotype * GENES_PER_PHENOTYPE
            genes[first : first + GENES_PER_PHENOTYPE] += 4 * (indices // 3 % 3 == phenotype)
        probes = list(designs[platform])
        values = genes[np.arange(len(probes)) % len(GENES)]
        values += rng.normal(0, 0.5, values.shape)
        if series == "GSE20271":
            values = np.exp2(values).round(1)  # Its deposited values are linear.
        accessions = geo_files.make_accessions(len(names), first=number * 1000)
        samples = {
            accessions[index]: describe_sample(
                index, names[index], "P" if index % 4 == 3 else "N", is_responder[index]
            )
            for index in indices
        }
        titles = [title.format(name) for name in names]
        mirror.write_series(
            series, samples, probes, values.round(3), platform=platform, titles=titles
        )
