"""What the black-box tests share. None of it uses ctffs's own code.

fields    field classes: their TSDL, their CTF 2 JSON, and the bits of their values
trace     a builder of whole traces, which tells where each packet and event lies
expect    what each format should show for those events
samples   small ready-made traces, and contrib/make-trace's
fuzz      random field classes, values and traces
network   hosts with wrong clocks that exchange TCP segments
run       running and mounting ctffs, and other programs
tracers   recording with the real LTTng-UST
"""

import pytest

pytest.register_assert_rewrite("support.expect", "support.run", "support.tracers")
