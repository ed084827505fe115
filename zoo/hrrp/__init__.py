"""HRRP encoders: (B, C, L) -> (B, T, out_dim). One file an architecture, imported on first use."""

from zoo.registry import register

register(
    "hrrp",
    "cnn-transformer",
    "zoo.hrrp.cnn_transformer:CnnTransformer",
    summary="CNN and Transformer on the profile and on its spectrum",
    paper="Point-HRRP-Net",
    space="depth=1..3,heads=2+4+8",
)
register(
    "hrrp",
    "conformer",
    "zoo.hrrp.conformer:Conformer",
    summary="Self-attention and convolution between half feed-forwards",
    paper="Gulati et al. 2020",
    space="dim=32+64+96,depth=1..4,kernel=7+15+31",
)
register(
    "hrrp",
    "mamba1d",
    "zoo.hrrp.mamba1d:Mamba1d",
    summary="Selective state-space blocks along range",
    paper="Gu and Dao 2023",
    space="dim=32+64+96,depth=1..4",
)
register(
    "hrrp",
    "msdp-net",
    "zoo.hrrp.msdp_net:MsdpNet",
    summary="Dilated and spectral filters at four fused scales",
    paper="MSDP-Net",
    revision=2,
    space="width=8+12+16,hidden=8+16+32",
)
register(
    "hrrp",
    "rnn",
    "zoo.hrrp.recurrent:Rnn",
    summary="Plain recurrent network on windows of cells",
    paper="Elman 1990",
    space="hidden=64+128+256,layers=1..2,bidirectional=false+true",
)
register(
    "hrrp",
    "lstm",
    "zoo.hrrp.recurrent:Lstm",
    summary="Long short-term memory on windows of cells",
    paper="Hochreiter and Schmidhuber 1997",
    space="hidden=64+128+256,layers=1..2,bidirectional=false+true",
)
register(
    "hrrp",
    "gru",
    "zoo.hrrp.recurrent:Gru",
    summary="Gated recurrent units on windows of cells",
    paper="Cho et al. 2014",
    space="hidden=64+128+256,layers=1..2,bidirectional=false+true",
)
register(
    "hrrp",
    "cnn",
    "zoo.hrrp.cnn:Cnn",
    summary="Plain stages of convolution and max pooling",
    paper="LeCun et al. 1998",
    space="width=8+16+32,depth=3..5,kernel=3+5+7+11",
)
register(
    "hrrp",
    "resnet1d",
    "zoo.hrrp.resnet1d:ResNet1d",
    summary="ResNet-18 in one dimension",
    paper="He et al. 2016",
    space="width=8+16+32,blocks=1..3",
)
register(
    "hrrp",
    "tcn",
    "zoo.hrrp.tcn:Tcn",
    summary="Dilated causal convolutions on windows of cells",
    paper="Bai et al. 2018",
    space="width=24+48+96,kernel=2+3+5",
)
register(
    "hrrp",
    "transformer",
    "zoo.hrrp.transformer:Transformer",
    summary="Transformer encoder on a convolutional stem",
    paper="Vaswani et al. 2017",
    space="dim=32+64+96,depth=1..4,heads=2+4+8",
)
register(
    "hrrp",
    "tacnn",
    "zoo.hrrp.tacnn:Tacnn",
    summary="CNN features weighted by a Bi-GRU's attention",
    paper="MSDP-Net (baseline)",
    approximate=True,
)
register(
    "hrrp",
    "astt",
    "zoo.hrrp.astt:Astt",
    summary="Window attention, soft thresholds and wavelet merging",
    paper="MSDP-Net (baseline)",
    approximate=True,
)
register(
    "hrrp",
    "sa-net",
    "zoo.hrrp.sa_net:SaNet",
    summary="CNN with a learned blend of shallow and deep features",
    paper="MSDP-Net (baseline)",
    approximate=True,
)
register(
    "hrrp",
    "timm",
    "zoo.hrrp.timm_backbone:TimmBackbone",
    summary="Any timm backbone on an angular field or a spectrogram",
    paper="Wightman 2019",
    space="image=gaf+stft",
)
register(
    "hrrp",
    "hrrp-graphnet",
    "zoo.hrrp.graphnet:HrrpGraphNet",
    summary="Graph convolution over range cells",
    paper="Chen et al. 2024",
)
register(
    "hrrp",
    "template",
    "zoo.hrrp.template:Template",
    summary="Classical: the nearest training profile by cosine",
    paper="Cover and Hart 1967",
)
register(
    "hrrp",
    "pca-svm",
    "zoo.hrrp.pca_svm:PcaSvm",
    summary="Classical: principal components and a Gaussian-kernel SVM",
    paper="Cortes and Vapnik 1995",
)
register(
    "hrrp",
    "hrrp-base",
    "zoo.hrrp.hrrp_base:HrrpBase",
    summary="A residual CNN beside a dense branch, for any length and channels, with pretrained weights",
    paper="this project",
)
register(
    "hrrp",
    "echo-net",
    "zoo.hrrp.echo_net:EchoNet",
    summary="A small CNN on the profile and its logarithm, beside a dense branch",
    paper="this project",
    space="width=16+32+64",
)
