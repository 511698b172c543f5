import threading

from argus_live.core.cpu_reservation import CpuReservation
from tests.polling import TIMEOUT_S


def start_waiting(reservation):
    thread = threading.Thread(target=reservation.wait_until_released, daemon=True)
    thread.start()
    return thread


def test_a_thread_waits_only_between_reservation_and_release():
    reservation = CpuReservation(10 * TIMEOUT_S)
    reservation.wait_until_released()
    reservation.reserve()
    thread = start_waiting(reservation)
    thread.join(0.05)
    assert thread.is_alive()
    reservation.release()
    thread.join(TIMEOUT_S)
    assert not thread.is_alive()


def test_renewals_cannot_starve_a_waiting_thread():
    reservation = CpuReservation(0.05)
    reservation.reserve()
    thread = start_waiting(reservation)
    for _ in range(round(100 * TIMEOUT_S)):
        reservation.reserve()
        thread.join(0.01)
    assert not thread.is_alive()
