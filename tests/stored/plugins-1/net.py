from torch import nn

import zoo


@zoo.register("hrrp", "headless")
class Headless(nn.Conv1d):
    out_dim = 4

    def __init__(self, channels):
        super().__init__(channels, 4, 5)

    def forward(self, x):
        return super().forward(x).relu().mT


@zoo.register("hrrp", "headed")
class Headed(Headless):
    def head(self, num_classes):
        return zoo.layers.Readout(4, num_classes)
