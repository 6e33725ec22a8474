# The labels to learn. To add a type, add its two labels and run: pal check --new-types
# To rename, merge or drop one, run: pal types
minority_classes = ['B-finding', 'I-finding', 'B-drug', 'I-drug', 'B-anatomy', 'I-anatomy']

# The language that pal add and pal tag split raw text by.
language = 'en'

# Whether to find mentions inside others.
nested = True

# The types that can have each attribute. One with no values is a flag.
attributes = {
    'negated': ['finding'],
    'severity': {'types': ['finding'], 'values': ['severe']},
}

# A table of id, name and synonyms for a type, or None for labelled codes.
vocabularies = {
    'finding': None,
}

# The types at each end of a relation.
relations = {
    'treats': {'from': ['drug'], 'to': ['finding'], 'directed': True},
    'leads-to': {'from': ['drug'], 'to': ['finding'], 'directed': True},
}

model_type = "ChainCRF"
selection_strategy = "cost_aware"

# Sentences in each batch.
nr_of_samples = 50

# Each round keeps a copy of the pool as it was. This many stay, or "all".
pool_copies_to_keep = 3

# Lists of known terms, one on each line, give a head start.
# lexicons = {'finding': 'terms.txt'}

# A pretrained encoder saves much annotation. It is downloaded once, and no text leaves the machine.
# encoder = 'FacebookAI/roberta-base'
vocabularies = {'finding': 'icd.tsv'}
use_pool_vectors = False
nr_of_samples = 4
nr_of_cross_validation_splits = 3
