<?php

/**
 * The calls that ops.php times. A key names ops, with `F.` before those of Functional, and its value lists arguments
 * for them. A method's first argument is its tensor.
 *
 * A string such as `f:8x768` stands for a random tensor of that shape. Its kind is `f` for floats between 0 and 1 that
 * take a gradient, `c` for such floats that take none, `n` for standard normal floats that take one, `l` for floats
 * between 1 and 2 that take one, `b` for bools, or `i` and a bound for ints.
 */

declare(strict_types=1);

namespace Talario\Benches;

const ROWS = 'f:1024x768';

const LONG_ROWS = 'f:8x50257';

const SHORT_ROWS = 'f:65536x10';

const MASK = 'b:1024x768';

const INDICES = 'i768:1024x768';

const IMAGES = 'f:8x64x56x56';

const SIGNALS = 'f:16x64x1000';

const NORMALS = 'n:1024x768';

const VOLUMES = 'f:2x16x16x32x32';

const ALONG_A_DIMENSION = [[ROWS, 1], [ROWS, 0], [LONG_ROWS, 1], [SHORT_ROWS, 1]];

/** @var array<string, list<list<mixed>>> */
const OP_CASES = [
    'abs ceil cos erf erfinv exp expm1 floor log log10 log1p log2 nanToNum neg reciprocal relu round' => [[ROWS]],
    'rsqrt sigmoid sign sin sqrt square tanh trunc tril triu clone bernoulli isfinite isinf isnan' => [[ROWS]],
    'bfloat16 bool byte half long zerosLike onesLike emptyLike randLike randnLike' => [[ROWS]],
    'F.gelu F.glu F.hardsigmoid F.hardswish F.hardtanh F.leakyRelu F.logsigmoid F.mish F.relu' => [[ROWS]],
    'F.relu6 F.sigmoid F.silu F.softplus F.tanh F.dropout F.normalize' => [[ROWS]],
    // These are linear above 0, and PyTorch skips the exponential where a whole vector is. Real inputs have both signs.
    'F.elu F.selu' => [['n:1024x768']],
    'add sub mul div' => [
        [ROWS,       ROWS],
        [ROWS,       'f:768'],
        [SHORT_ROWS, 'f:65536x1'],
    ],
    'fmod remainder maximum minimum eq ne lt le gt ge isclose allclose equal F.cosineSimilarity' => [[ROWS, ROWS]],
    'pow' => [[ROWS, 2], [ROWS, ROWS]],
    'addcdiv addcmul lerp' => [[ROWS, ROWS, ROWS]],
    'clamp clampMax clampMin fullLike' => [[ROWS, 0.5]],
    'where' => [[ROWS, MASK, ROWS]],
    'maskedFill' => [[ROWS, MASK, 0.0]],
    'maskedSelect' => [[ROWS, MASK]],
    'logicalNot bitwiseNot nonzero all any float' => [[MASK]],
    'logicalAnd logicalOr logicalXor' => [[MASK, MASK]],
    'bitwiseAnd bitwiseOr bitwiseXor' => [[INDICES, INDICES]],
    'typeAs' => [[INDICES, 'c:1']],
    'copy_' => [['c:1024x768', 'c:1024x768']],
    'fill_' => [['c:1024x768', 0.5]],
    'zero_ normal_ uniform_' => [['c:1024x768']],
    'empty zeros ones rand randn' => [[[1024, 768]]],
    'full' => [[[1024, 768], 0.5]],
    'arange randperm' => [[500_000]],
    'eye' => [[1024]],
    'linspace' => [[0, 1, 500_000]],
    'randint' => [[0, 768, [1024, 768]]],
    'randintLike' => [[INDICES, 0, 768]],
    'multinomial' => [['c:8x50257', 1], ['c:1024x768', 5]],
    'sum mean amax amin argmax argmin max min prod var std logsumexp' => ALONG_A_DIMENSION,
    'softmax logSoftmax cumsum cumprod sort argsort' => ALONG_A_DIMENSION,
    'F.softmax F.logSoftmax' => [[ROWS, 1]],
    'norm' => [[ROWS], [ROWS, 2, 1]],
    'topk' => [[LONG_ROWS, 50], [ROWS, 5], [SHORT_ROWS, 3]],
    'matmul mm' => [
        [ROWS,       'f:768x768'],
        ['f:16x768', 'f:768x3072'],
    ],
    'addmm' => [['f:768', ROWS, 'f:768x768']],
    'bmm' => [
        ['f:48x128x64', 'f:48x64x128'],
        ['f:16384x4x4', 'f:16384x4x4'],
    ],
    'mv' => [[ROWS, 'f:768']],
    'dot' => [['f:500000', 'f:500000']],
    'outer' => [['f:1024', 'f:768']],
    'einsum' => [['bqd,bkd->bqk', 'f:48x128x64', 'f:48x128x64']],
    'F.linear' => [
        [ROWS,      'f:768x768',  'f:768'],
        ['f:1x768', 'f:3072x768', 'f:3072'],
    ],
    'contiguous flatten squeeze t diagonal unbind' => [[ROWS]],
    'chunk split' => [[ROWS, 64, 1]],
    'transpose movedim' => [[IMAGES, 1, 3]],
    'permute' => [[IMAGES, [0, 2, 3, 1]], ['f:16x128x12x64', [0, 2, 1, 3]]],
    'reshape view' => [[ROWS, [768, 1024]]],
    'reshapeAs viewAs' => [[ROWS, 'c:768x1024']],
    'unflatten' => [[ROWS, 1, [12, 64]]],
    'unsqueeze' => [[ROWS, 1]],
    'select' => [[IMAGES, 1, 3]],
    'narrow' => [[ROWS, 1, 256, 256]],
    'expand' => [['f:768', [1024, 768]]],
    'expandAs' => [['f:1024x1', 'c:1024x768']],
    'repeat' => [['f:256x384', [4, 2]]],
    'repeatInterleave' => [['f:256x768', 4, 0]],
    'flip' => [[ROWS, [1]]],
    'roll' => [[ROWS, 3, 1]],
    'cat stack' => [[[ROWS, ROWS], 0], [[SHORT_ROWS, SHORT_ROWS], 1]],
    'indexSelect' => [
        [ROWS, 0, 'i1024:1024'],
        [ROWS, 1, 'i768:256'],
    ],
    'indexAdd' => [[ROWS, 0, 'i1024:1024', ROWS]],
    'gather' => [
        [ROWS,      1, INDICES],
        [LONG_ROWS, 1, 'i50257:8x1'],
    ],
    'scatter scatterAdd' => [[ROWS, 1, INDICES, ROWS]],
    'F.embedding' => [['i30000:16x128', 'f:30000x384']],
    // A whole training step of a table with a sparse gradient.
    'optim.SGD optim.Adagrad optim.SparseAdam' => [['i1000000:64x32', 'f:1000000x64']],
    'F.oneHot' => [['i100:8192', 100]],
    'F.prelu' => [[IMAGES, 'f:64']],
    'F.dropout2d' => [[IMAGES]],
    'F.pad' => [[IMAGES, [1, 1, 1, 1]], [IMAGES, [1, 1, 1, 1], 'reflect']],
    'F.interpolate' => [[IMAGES, [112, 112]], [IMAGES, [112, 112], null, 'bilinear']],
    'F.layerNorm F.rmsNorm' => [[ROWS, [768], 'f:768']],
    'F.groupNorm' => [[IMAGES, 8, 'f:64', 'f:64']],
    'F.batchNorm' => [
        [IMAGES, 'c:64',  'c:64',  'f:64',  'f:64',  true],
        [ROWS,   'c:768', 'c:768', 'f:768', 'f:768', true],
    ],
    'F.conv1d F.convTranspose1d' => [[SIGNALS, 'f:64x64x5'], [SIGNALS, 'f:64x64x4', null, 2]],
    'F.conv2d' => [
        [IMAGES, 'f:64x64x3x3', null, 1, 1],
        [IMAGES, 'f:64x1x3x3', null, 1, 1, 1, 64],
        ['f:2x3x224x224', 'f:768x3x16x16', null, 16],
    ],
    'F.convTranspose2d' => [['f:8x128x16x16', 'f:128x64x4x4', null, 2, 1]],
    'F.maxPool1d F.avgPool1d' => [[SIGNALS, 2]],
    'F.maxPool2d F.avgPool2d' => [[IMAGES, 2], [IMAGES, 3, 2, 1]],
    'F.adaptiveAvgPool1d F.adaptiveMaxPool1d' => [[SIGNALS, 1], [SIGNALS, 7]],
    'F.adaptiveAvgPool2d F.adaptiveMaxPool2d' => [[IMAGES, 1], [IMAGES, 5]],
    'F.scaledDotProductAttention' => [['f:4x12x256x64', 'f:4x12x256x64', 'f:4x12x256x64', null, 0.0, true]],
    'F.crossEntropy F.nllLoss' => [
        [LONG_ROWS,  'i50257:8'],
        [SHORT_ROWS, 'i10:65536'],
    ],
    'F.mseLoss F.l1Loss F.smoothL1Loss F.huberLoss F.klDiv' => [[ROWS, 'c:1024x768']],
    'F.binaryCrossEntropy F.binaryCrossEntropyWithLogits' => [[ROWS, 'c:1024x768']],
    'acos asin atanh logit digamma lgamma' => [[ROWS]],
    'asinh atan cosh sinh tan erfc exp2 frac signbit F.celu F.hardshrink F.softshrink F.softsign' => [[NORMALS]],
    'acosh' => [['l:1024x768']],
    'atan2 copysign fmax fmin hypot logaddexp xlogy F.pairwiseDistance' => [[NORMALS, ROWS]],
    'bitwiseLeftShift bitwiseRightShift' => [[INDICES, 'i16:1024x768']],
    'nansum nanmean countNonzero varMean stdMean cummax cummin logcumsumexp median' => [[ROWS, 1], [ROWS, 0]],
    'aminmax median histc trace diag rot90 diff' => [[ROWS]],
    'kthvalue' => [[ROWS, 100, 1]],
    'quantile' => [[ROWS, 0.3, 1], [ROWS, 'c:5', 1]],
    'unique' => [
        ['i50000:500000'],
        ['i1000000000:500000'],
        ['c:500000'],
    ],
    'isin' => [['i50000:500000', 'i50000:1000']],
    'diagEmbed' => [['f:64x128']],
    'tile' => [['f:256x384', [4, 2]]],
    'tensorSplit' => [[ROWS, 5, 1]],
    'unfold' => [[ROWS, 1, 8, 4]],
    'kron' => [['f:32x32', 'f:32x24']],
    'cross' => [['f:262144x3', 'f:262144x3', 1]],
    'addmv' => [['f:1024', ROWS, 'f:768']],
    'baddbmm' => [['f:48x128x128', 'f:48x128x64', 'f:48x64x128']],
    'cdist' => [['f:1024x64', 'f:768x64'], ['f:256x64', 'f:256x64', 1.0]],
    'indexCopy' => [[ROWS, 0, 'i1024:256', 'f:256x768']],
    'indexFill' => [[ROWS, 0, 'i1024:256', 0.0]],
    'maskedScatter' => [[ROWS, MASK, ROWS]],
    'takeAlongDim' => [[ROWS, INDICES, 1]],
    'scatterReduce' => [
        [ROWS, 1, INDICES, ROWS, 'mean'],
        [ROWS, 1, INDICES, ROWS, 'amax'],
        [ROWS, 1, INDICES, ROWS, 'prod'],
    ],
    'F.embeddingBag' => [['i30000:512x16', 'f:30000x64']],
    'F.conv3d' => [[VOLUMES, 'f:32x16x3x3x3', 'f:32', 1, 1]],
    'F.convTranspose3d' => [['f:2x32x8x16x16', 'f:32x16x4x4x4', 'f:16', 2, 1]],
    'F.maxPool3d F.avgPool3d' => [[VOLUMES, 2], [VOLUMES, 3, 2, 1]],
    'F.adaptiveAvgPool3d' => [[VOLUMES, 1], [VOLUMES, 5]],
    'F.gridSample' => [
        ['f:8x3x128x128', 'f:8x128x128x2', 'bilinear', 'zeros', false],
        ['f:2x64x56x56',  'f:2x56x56x2',   'bilinear', 'zeros', false],
        ['f:8x3x128x128', 'f:8x128x128x2', 'bicubic',  'zeros', false],
    ],
    'F.instanceNorm' => [[IMAGES]],
    'F.localResponseNorm' => [[IMAGES, 5]],
    'F.pixelShuffle F.pixelUnshuffle' => [[IMAGES, 2]],
    'F.unfold' => [['f:8x16x56x56', 3, 1, 1]],
    'F.poissonNllLoss' => [[ROWS, 'c:1024x768']],
    'F.gaussianNllLoss' => [[ROWS, 'c:1024x768', ROWS]],
    'F.marginRankingLoss' => [[ROWS, ROWS, 'c:1024x768']],
    'F.cosineEmbeddingLoss' => [[ROWS, ROWS, 'i2:1024']],
    'F.tripletMarginLoss' => [[ROWS, ROWS, ROWS]],
];
