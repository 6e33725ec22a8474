# Markers of speculation ("may", "I think") and contrast ("but", "in spite of").
# The sentences in this project are model-written and model-labelled.

# The labels to learn. Any other label counts as outside.
minority_classes = ["B-speculation", "I-speculation", "B-contrast", "I-contrast"]

# "ChainCRF", "NonStructuredLogisticRegression" or "StructuredModelFrankWolfeSSVM".
model_type = "ChainCRF"

# "margin" takes the sentences whose two best taggings are closest.
selection_strategy = "margin"

# Sentences in each batch.
nr_of_samples = 10

# Words of context before and after each token.
number_of_previous_words = 2
number_of_following_words = 1

# How often a word must occur in the labelled data to be a feature, itself and as context.
min_df_current = 1
min_df_context = 2

# Rank only a random subset of this many pool sentences, or "all".
maximum_samples_to_search_among = "all"

# Take sentences with a predicted chunk before those with none.
prefer_predicted_chunks = False

# Higher values fit the labelled data more closely.
c_value = 1

# Choose c_value from 1, 5 and 10 by cross-validation, which takes longer.
use_cross_validation = False

# The same seed and the same files give the same batch.
random_seed = 1
