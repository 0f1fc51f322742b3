import re
import sys
from pathlib import Path

import agentdrain

CHECKOUT = Path(__file__).parents[3]


def test_the_first_example_survives_a_restart(pod, tmp_path):
    assert CHECKOUT not in Path(agentdrain.__file__).parents
    page = (CHECKOUT / "docs/python.md").read_text()
    (tmp_path / "agent.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])

    first = pod(sys.executable, "agent.py")
    first.expect("step 1")
    assert first.stop() == 0
    second = pod(sys.executable, "agent.py")
    assert second.expect("counted to") == "10"
    assert second.stop() == 0
    assert second.said("step")
    assert first.said("step") + second.said("step") == [str(n) for n in range(1, 11)]
