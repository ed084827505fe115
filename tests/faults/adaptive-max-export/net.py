from torch import nn

import zoo


@zoo.register("hrrp", "net")
class Net(nn.Module):
    out_dim = 8

    def __init__(self, channels, length):
        super().__init__()
        self.conv = nn.Conv1d(channels, 8, 5, stride=4)
        self.pool = nn.AdaptiveMaxPool1d(5)

    def forward(self, x):
        return self.pool(self.conv(x).relu()).transpose(1, 2)
