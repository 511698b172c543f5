"""A rate limit on the caller's clock. On video time, it gives a file the same log on any machine."""


class TokenBucket:
    def __init__(self, capacity: float, tokens_per_s: float) -> None:
        self._capacity, self._tokens_per_s = capacity, tokens_per_s
        self.tokens, self._refilled_at = capacity, 0.0

    def refill(self, time: float) -> None:
        self.refund((time - self._refilled_at) * self._tokens_per_s)
        self._refilled_at = time

    def try_acquire(self, time: float) -> bool:
        self.refill(time)
        if self.tokens < 1:
            return False
        self.tokens -= 1
        return True

    def refund(self, token_count: float) -> None:
        self.tokens = min(self.tokens + token_count, self._capacity)
