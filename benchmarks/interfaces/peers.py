"""The script that a user would otherwise write for each job. Each imports only what it uses, when it uses it."""

import pickle
import sys
from pathlib import Path

from benchmarks.interfaces import ours

_TUNING_ROWS = 5000


class Script:
    """`fit` and `use` are the work; the rest takes its input from files or a request, and gives its output."""

    def save(self, model):
        Path("peer.model").write_bytes(pickle.dumps(model))

    def load(self):
        return pickle.loads(Path("peer.model").read_bytes())

    def print(self, questions, answers):
        print(*answers, sep="\n")

    def answer(self, model, body):
        return {"predictions": self.use(model, self.questions_in(body)).tolist()}


class Faiss(Script, ours.Search):
    def fit(self, points):
        import faiss

        (index := faiss.IndexFlatL2(points.shape[1])).add(points)
        return index

    def save(self, index):
        import faiss

        faiss.write_index(index, "peer.model")

    def load(self):
        import faiss

        return faiss.read_index("peer.model")

    def print(self, queries, answers):
        for query, (squares, ids) in enumerate(zip(*(array.tolist() for array in answers), strict=True)):
            print("\n".join(f"{query},{rank + 1},{ids[rank]},{square**0.5}" for rank, square in enumerate(squares)))

    def answer(self, index, body):
        import numpy as np

        squares, ids = self.use(index, np.array(body["queries"], np.float32))
        return {"ids": ids.tolist(), "distances": np.sqrt(squares).tolist()}


class TablePipeline(Script, ours.Table):
    def examples(self):
        import pandas as pd

        return pd.read_csv("train.csv")

    def questions(self):
        import pandas as pd

        return pd.read_csv("new.csv")

    def questions_in(self, body):
        import pandas as pd

        return pd.DataFrame(body["rows"])

    def fit(self, rows):
        from sklearn.compose import make_column_transformer
        from sklearn.model_selection import GridSearchCV
        from sklearn.neighbors import KNeighborsRegressor
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import OneHotEncoder, StandardScaler

        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        encoder = make_column_transformer((one_hot, ["kind"]), remainder=StandardScaler())
        rows, target = rows.drop(columns="y"), rows["y"]
        grid = {"n_neighbors": [3, 10, 30], "weights": ["uniform", "distance"]}
        tuned = GridSearchCV(KNeighborsRegressor(), grid, refit=False)
        tuned.fit(encoder.fit_transform(rows[:_TUNING_ROWS]), target[:_TUNING_ROWS])
        return make_pipeline(encoder, KNeighborsRegressor(**tuned.best_params_)).fit(rows, target)

    def print(self, rows, predictions):
        rows.assign(prediction=predictions).to_csv(sys.stdout, index=False)


class GlyphPipeline(Script, ours.Glyphs):
    def questions_in(self, body):
        import numpy as np

        return np.array(body["rows"])

    def fit(self, examples):
        from sklearn.decomposition import PCA
        from sklearn.neighbors import KNeighborsClassifier
        from sklearn.pipeline import make_pipeline

        pictures, labels = examples
        return make_pipeline(PCA(50), KNeighborsClassifier()).fit(_flat(pictures), labels)

    def use(self, model, pictures):
        return model.predict(_flat(pictures))


class Implicit(Script, ours.Ratings):
    def examples(self):
        import pandas as pd

        return pd.read_csv("ratings.csv")

    def questions_in(self, body):
        return [body["user"]]

    def fit(self, rows):
        from implicit.cpu.als import AlternatingLeastSquares
        from scipy.sparse import csr_matrix

        matrix = csr_matrix((rows["rating"].astype("float32"), (rows["user"], rows["item"])))
        (model := AlternatingLeastSquares(factors=64, random_state=0)).fit(matrix, show_progress=False)
        return model, matrix

    def use(self, fitted, users):
        (model, matrix), (user,) = fitted, users
        return model.recommend(user, matrix[user])[0]


class AutoEts(Script, ours.Forecast):
    def examples(self):
        import pandas as pd

        return pd.read_csv("sales.csv", parse_dates=["day"])

    def fit(self, rows):
        from statsforecast.models import AutoETS

        model = AutoETS(season_length=7).fit(rows["sales"].to_numpy())
        self.use(model, 7)
        return model

    def use(self, model, steps):
        return model.predict(steps, level=[90])

    def print(self, steps, columns):
        print(*zip(*columns.values(), strict=True), sep="\n")

    def answer(self, model, body):
        return {name: values.tolist() for name, values in self.use(model, body["steps"]).items()}


def _flat(pictures):
    return pictures.reshape(len(pictures), -1).astype("float32")
