"""PyTorch's side of distributed.php, as one of mpirun's processes. The first prints the seconds for each step.

It takes the arguments of peer.py, and then the number of steps.
"""

import os
import sys
from pathlib import Path

import torch
from peer import Gpt, time_steps, training
from torch import distributed, nn

WARM_UP = 3

rank, size = int(os.environ["OMPI_COMM_WORLD_RANK"]), int(os.environ["OMPI_COMM_WORLD_SIZE"])
model: nn.Module = Gpt(256)
if size > 1:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    store = Path(os.environ["PMIX_SERVER_TMPDIR"], "store")
    distributed.init_process_group("gloo", init_method=store.as_uri(), rank=rank, world_size=size)
    model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
step = training(model, [torch.randint(256, [16, 128])], 256, "eager")
time_steps(step, WARM_UP)
seconds = time_steps(step, int(sys.argv[4]))
if rank == 0:
    print(seconds)
if size > 1:
    distributed.destroy_process_group()
