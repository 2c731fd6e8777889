import gc
import socket

from siwc_desktop.simulator import Simulator


def test_a_connection_that_arrives_as_it_stops_is_closed(recwarn):
    for _ in range(20):
        with Simulator() as simulator:
            client = socket.create_connection(("127.0.0.1", simulator.port))
        client.close()
    gc.collect()
    assert [str(each.message) for each in recwarn] == []
