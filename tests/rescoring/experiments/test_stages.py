from pathlib import Path

from rescoring.experiments.stages import Stages


def test_a_new_key_redoes_a_stage_only_once_it_is_given(tmp_path):
    def is_redone(settings):
        stages = Stages(tmp_path)
        stages.run("stage", [], [settings], Path.touch)
        return "stage" in stages.seconds

    assert is_redone({"old": (1, 2)})
    assert not is_redone({"old": (1, 2), "new": None})
    assert is_redone({"old": (1, 2), "new": False})
    assert is_redone({"old": (1, 2), "new": None})
