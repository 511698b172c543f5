import multiprocessing
import threading

from argus_live.indexing.job_queue import IndexingQueue
from argus_live.indexing.progress import Job
from tests.polling import wait_until


def index_until_killed(app_context, target, start, report_progress, ray_address):
    report_progress(Job(target, "watching"))
    threading.Event().wait()


def test_cancelling_a_running_job_ends_its_process(app_context):
    queue = IndexingQueue(app_context, index_until_killed, lambda: None)
    earlier_children = set(multiprocessing.active_children())
    queue.submit("talk", "talk", None)
    wait_until(lambda: queue.list_jobs()[0].stage == "watching", timeout_s=120)
    [child] = set(multiprocessing.active_children()) - earlier_children
    queue.cancel("talk")
    assert (queue.list_jobs(), child.is_alive()) == ([], False)
