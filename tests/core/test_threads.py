import torch

from wholeshape.core.threads import streams


def test_the_streams_share_torchs_threads_and_give_them_back():
    before = torch.get_num_threads()
    with streams(2) as pool:
        assert pool.submit(torch.get_num_threads).result() == max(before // 2, 1)
    assert torch.get_num_threads() == before
