from cslm.runtime.decisions import announce, recorded_decisions
from cslm.runtime.threads import ahead


def test_a_job_says_and_records_each_decision_once(caplog, monkeypatch):
    monkeypatch.setattr("cslm.runtime.decisions._log.handlers", [caplog.handler])
    monkeypatch.setattr("cslm.runtime.decisions._log.propagate", False)

    def windows():
        for number in range(3):
            announce("read as a table")
            yield number

    with recorded_decisions() as decisions:
        with recorded_decisions():
            announce("case is ignored")
        assert list(ahead(windows())) == [0, 1, 2]
    assert decisions == caplog.messages == ["case is ignored", "read as a table"]
    with recorded_decisions() as later:
        assert later == []
