"""ONNX Runtime sessions for the speech models, which share their CPU and memory with the cameras."""

from pathlib import Path

import onnxruntime


def create_session(file: Path, thread_count: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    options.enable_cpu_mem_arena = False  # An arena keeps the memory of the longest input.
    # Spin-waiting would take CPU time from the camera pipelines.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
