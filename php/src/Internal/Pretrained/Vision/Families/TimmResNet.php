<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision\Families;

use Override;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\LabelConfig;
use Talario\Internal\Pretrained\Vision\ImagePreprocessor;
use Talario\Internal\Pretrained\Vision\ResNetFamily;
use Talario\Internal\Pretrained\Vision\ResNetSpec;
use Talario\Internal\Support\Check;

/**
 * ResNet as timm publishes it.
 *
 * @internal
 */
final class TimmResNet extends ResNetFamily
{
    protected const NAMES = [
        'stem' => 'conv1',
        'stemNorm' => 'bn1',
        'step' => 'layer{stage+1}.{block}.conv{step+1}',
        'stepNorm' => 'layer{stage+1}.{block}.bn{step+1}',
        'shortcut' => 'layer{stage+1}.{block}.downsample.0',
        'shortcutNorm' => 'layer{stage+1}.{block}.downsample.1',
        'head' => 'fc',
    ];

    // @mago-format-ignore-next
    /** The keys of `pretrained_cfg`. Older files have them at the top. */
    protected const HARMLESS = [
        'classifier', 'crop_mode', 'crop_pct', 'custom_load', 'first_conv', 'fixed_input_size', 'hf_hub_filename',
        'hf_hub_id', 'input_size', 'interpolation', 'label_descriptions', 'label_names', 'labels', 'mean',
        'min_input_size', 'num_classes', 'num_features', 'paper_ids', 'pool_size', 'pretrained_cfg', 'source', 'std',
        'tag', 'test_crop_pct', 'test_input_size', 'test_pool_size',
    ];

    /** For each architecture: whether its blocks are bottlenecks, and how many blocks each stage has. */
    private const ARCHITECTURES = [
        'resnet18' => [false, [2, 2, 2, 2]],
        'resnet26' => [true, [2, 2, 2, 2]],
        'resnet34' => [false, [3, 4, 6, 3]],
        'resnet50' => [true, [3, 4, 6, 3]],
        'resnet101' => [true, [3, 4, 23, 3]],
        'resnet152' => [true, [3, 8, 36, 3]],
    ];

    private const FILTERS = ['bicubic', 'bilinear', 'hamming', 'lanczos'];

    /** timm's repositories leave out the names of ImageNet's classes. */
    private const IMAGENET_LABELS = __DIR__ . '/../../../../../resources/imagenet-1k.txt';

    #[Override]
    public function preprocessor(): ImagePreprocessor
    {
        $config = $this->pretrained();
        $shape = $config->each('input_size', 0) + [3, 224, 224];
        [, $height, $width] = Check::sizes('pretrained_cfg', 'input_size', $shape, 3, 1);
        $enlarge = static fn(int $side): int => (int) min($side / $config->float('crop_pct', 0.875), Check::MAX_SIZE);
        $resize = [$enlarge($height), $enlarge($width)];
        if (!$config->choice('crop_mode', ['center' => false, 'squash' => true], 'center')) {
            $resize = $height === $width ? [$resize[0]] : throw $config->unsupported('input_size', 'it must be square');
        }
        $filter = $config->choice('interpolation', array_combine(self::FILTERS, self::FILTERS), 'bicubic');
        $mean = $config->has('mean') ? $config->each('mean', 0.0) : ImagePreprocessor::IMAGENET[0];
        $std = $config->has('std') ? $config->each('std', 0.0) : ImagePreprocessor::IMAGENET[1];
        return new ImagePreprocessor($resize, [$height, $width], $filter, true, [$mean, $std]);
    }

    #[Override]
    public function labels(int $outputs): LabelEncoder
    {
        $config = $this->repository->config();
        if ($config->raw('num_classes') === 0) {
            return new LabelEncoder([]);
        }
        $config = $config->has('label_names') ? $config : $this->pretrained();
        $labels = LabelConfig::read($config, $config->has('label_names') ? 'label_names' : 'labels', $outputs);
        return $labels->classes === range(0, 999) && !$config->has('label_names')
            ? new LabelEncoder(explode("\n", trim((string) file_get_contents(self::IMAGENET_LABELS))))
            : $labels;
    }

    #[Override]
    public function labelSettings(LabelEncoder $labels): array
    {
        $own = ['num_classes' => count($labels), 'label_names' => $labels->names, 'label_descriptions' => null];
        return LabelConfig::common($labels) + $own;
    }

    #[Override]
    protected function spec(Config $config): ResNetSpec
    {
        [$hasBottlenecks, $depths] = $config->choice('architecture', self::ARCHITECTURES);
        $config->expect(['global_pool' => 'avg', 'do_pooling' => true]);
        $arguments = $config->part('model_args');
        $depths = Check::sizes('model_args', 'layers', $arguments->each('layers', 0) + $depths, 4, 1);
        $channels = Check::sizes('model_args', 'channels', $arguments->each('channels', 0) + [64, 128, 256, 512], 4, 1);
        $arguments->refuseOthers();
        $config->part('pretrained_cfg')->refuseOthers(['architecture', ...self::HARMLESS]);
        $widths = array_map(static fn(int $width): int => $hasBottlenecks ? 4 * $width : $width, $channels);
        return new ResNetSpec($depths, $widths, $hasBottlenecks);
    }

    private function pretrained(): Config
    {
        $config = $this->repository->config();
        return $config->has('pretrained_cfg') ? $config->part('pretrained_cfg') : $config;
    }
}
