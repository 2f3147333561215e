"""What a user would write in place of `pretextlab fit` and `predict`, for `labelling_speed.py`.

python benchmarks/plain_script.py fit DATA.csv MODEL
python benchmarks/plain_script.py predict NEW.csv MODEL OUT.csv
"""

import sys

import joblib
import pandas as pd


def fit(rows, model):
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline

    encoder = make_pipeline(TfidfVectorizer(), TruncatedSVD(256, random_state=0))
    known = rows["label"].notna().to_numpy()
    features, labels = encoder.fit_transform(rows["text"])[known], rows["label"][known]
    head = LogisticRegression()
    print(cross_val_score(head, features, labels, cv=5).mean())
    joblib.dump(make_pipeline(encoder, head.fit(features, labels)), model)


def predict(rows, model, out):
    pd.DataFrame({"prediction": joblib.load(model).predict(rows["text"])}).to_csv(out, index=False)


if __name__ == "__main__":
    command, data, *places = sys.argv[1:]
    {"fit": fit, "predict": predict}[command](pd.read_csv(data), *places)
