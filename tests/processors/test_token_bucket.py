from hypothesis import given
from hypothesis import strategies as st

from processors.token_bucket import TokenBucket


@given(st.lists(st.floats(0, 100), max_size=60).map(sorted))
def test_grants_never_exceed_the_burst_plus_the_refill(times):
    bucket = TokenBucket(5, 0.1)
    granted_count = sum(bucket.try_acquire(time) for time in times)
    assert min(len(times), 5) <= granted_count <= 5 + 0.1 * max(times, default=0)


def test_refund_is_limited_to_the_capacity():
    bucket = TokenBucket(2, 0)
    bucket.try_acquire(0)
    bucket.refund(10)
    assert [bucket.try_acquire(0) for _ in range(3)] == [True, True, False]
