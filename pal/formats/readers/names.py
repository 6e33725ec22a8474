"""The values of the options for reading. The command line needs them before any library."""

FORMS = (
    *("brat", "webanno", "pubtator", "conllu", "documents", "label-studio", "prodigy"),
    *("huggingface", "doccano", "spans", "token-table", "columns", "table", "text"),
)
OFFSET_UNITS = ("code-points", "utf-16", "graphemes")
