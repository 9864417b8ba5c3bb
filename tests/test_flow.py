import pytest
import torch

from model.flow import Flow, with_z_a


@pytest.fixture(params=[(2, 1), (8, 3), (32, 3)], ids=str)
def flow_and_z_s(request):
    size, steps = request.param
    torch.manual_seed(0)
    flow = Flow(size, steps, hidden=16).double()
    for weight in flow.parameters():  # a new flow is the identity, which would pass everything
        torch.nn.init.normal_(weight, std=0.3)
    return flow, torch.randn(5, size, dtype=torch.double)


def test_inverse_undoes_forward(flow_and_z_s):
    flow, z_s = flow_and_z_s
    z_f, _ = flow(z_s)
    assert not torch.allclose(z_f, z_s, atol=0.1)
    torch.testing.assert_close(flow.inverse(z_f), z_s)


def test_log_determinant_matches_autograd(flow_and_z_s):
    flow, z_s = flow_and_z_s
    jacobians = torch.stack([torch.autograd.functional.jacobian(lambda z: flow(z)[0], row) for row in z_s])
    torch.testing.assert_close(flow(z_s)[1], torch.linalg.slogdet(jacobians).logabsdet)


def test_every_parameter_gets_a_gradient(flow_and_z_s):
    flow, z_s = flow_and_z_s
    z_f, log_det = flow(z_s)
    (z_f.square().sum() - log_det.sum()).backward()
    assert all(weight.grad.abs().sum() > 0 for weight in flow.parameters())


def test_setting_z_a_leaves_z_u_alone(flow_and_z_s):
    flow, z_s = flow_and_z_s
    z_f, _ = flow(z_s)
    z_a = torch.linspace(-2, 2, 5, dtype=torch.double)
    again, _ = flow(flow.inverse(with_z_a(z_f, z_a)))
    torch.testing.assert_close(again[:, :-1], z_f[:, :-1])
    torch.testing.assert_close(again[:, -1], z_a)
