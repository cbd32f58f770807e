from concurrent.futures import ThreadPoolExecutor

import torch

from wholeshape.core.threads import streams


def test_the_streams_share_torchs_threads_and_take_none_from_others():
    before = torch.get_num_threads()
    with streams(2) as pool, ThreadPoolExecutor() as bystander:
        assert pool.submit(torch.get_num_threads).result() == max(before // 2, 1)
        assert bystander.submit(torch.get_num_threads).result() == before
    assert torch.get_num_threads() == before
