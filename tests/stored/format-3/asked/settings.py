# The labels to learn. To add a type, add its two labels and run: pal check --new-types
# To rename, merge or drop one, run: pal types
minority_classes = ['B-drug', 'I-drug', 'B-disorder', 'I-disorder']

# The language that pal add and pal tag split raw text by.
language = 'en'

model_type = "ChainCRF"
selection_strategy = "cost_aware"

# Sentences in each batch.
nr_of_samples = 50

# Each round keeps a copy of the pool as it was. This many stay, or "all".
pool_copies_to_keep = 3

# Lists of known terms, one on each line, give a head start.
# lexicons = {'drug': 'terms.txt'}

# A pretrained encoder saves much annotation. It is downloaded once, and no text leaves the machine.
# encoder = 'FacebookAI/roberta-base'
use_pool_vectors = False
nr_of_samples = 8
nr_of_cross_validation_splits = 3
use_pool_vectors = False
