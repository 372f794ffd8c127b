import polars as pl
import pytest

import featurekit as fk


class Files:
    """Writes files into a project, and reads them through a build."""

    def __init__(self, project):
        self.project = project

    def write(self, content, name="data.csv", encoding="utf-8"):
        path = self.project.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return name

    def build(self, train, columns=("text",), id="id", target="label", **splits):
        recipe = fk.Recipe(
            splits={"train": train, **splits},
            features={"columns": fk.Columns(*map(pl.col, columns))},
            id=id,
            target=target,
            data=self.project.root,
        )
        return fk.build(recipe, cache=self.project.cache, progress=False)

    def rows(self, source, columns=("text",), **roles):
        """The id, the columns and the label of each row."""
        train = self.build(source, columns, **roles)["train"]
        labels = [] if train.target is None else [train.target.tolist()]
        cells = [column.to_list() for column in train.table("columns")]
        return list(zip(train.ids.tolist(), *cells, *labels, strict=True))

    def read(self, content, name="data.csv", **options):
        return self.rows(fk.read(self.write(content, name), **options))

    def texts(self, content, name="data.csv", **options):
        source = fk.read(self.write(content, name), **options)
        return [text for _, text in self.rows(source, id=None, target=None)]


@pytest.fixture(params=["in memory", pytest.param("through files", marks=pytest.mark.extras)])
def files(project, request, monkeypatch):
    if request.param == "through files":
        monkeypatch.setattr("featurekit.sources.spill.IN_MEMORY", 0)
        monkeypatch.setattr("featurekit.sources.spill.PIECE", 1001)
    return Files(project)
