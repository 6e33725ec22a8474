minority_classes = ["B-drug", "I-drug", "B-disorder", "I-disorder"]
lexicons = {"drug": "terms.txt"}
nr_of_samples = 6
pool_copies_to_keep = 0
