import featurekit as fk


def test_a_build_loads_back_by_name(project):
    project.recipe('{"twice": pl.col("n") * 2}')
    built = project.build()
    loaded = fk.load("recipe")
    assert loaded.id == built.id
    assert loaded["test"].table("twice")["twice"].to_list() == [20, 40]
