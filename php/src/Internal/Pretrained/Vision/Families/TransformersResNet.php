<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision\Families;

use Override;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Vision\ImagePreprocessor;
use Talario\Internal\Pretrained\Vision\ProcessorConfig;
use Talario\Internal\Pretrained\Vision\ResNetFamily;
use Talario\Internal\Pretrained\Vision\ResNetSpec;
use Talario\Internal\Support\Check;

/**
 * ResNet as transformers publishes it.
 *
 * @internal
 */
final class TransformersResNet extends ResNetFamily
{
    public const ARCHITECTURE = 'ResNet';

    protected const BASE = 'resnet.';

    protected const NAMES = [
        'stem' => 'resnet.embedder.embedder.convolution',
        'stemNorm' => 'resnet.embedder.embedder.normalization',
        'step' => 'resnet.encoder.stages.{stage}.layers.{block}.layer.{step}.convolution',
        'stepNorm' => 'resnet.encoder.stages.{stage}.layers.{block}.layer.{step}.normalization',
        'shortcut' => 'resnet.encoder.stages.{stage}.layers.{block}.shortcut.convolution',
        'shortcutNorm' => 'resnet.encoder.stages.{stage}.layers.{block}.shortcut.normalization',
        'head' => 'classifier.1',
    ];

    /** These are for its use as another model's backbone. */
    protected const HARMLESS = ['is_decoder', 'out_features', 'out_indices', 'stage_names'];

    #[Override]
    public function preprocessor(): ImagePreprocessor
    {
        return ProcessorConfig::read($this->repository, 'ConvNext', matchesPillow: false);
    }

    #[Override]
    protected function spec(Config $config): ResNetSpec
    {
        $config->expect(['hidden_act' => 'relu', 'num_channels' => 3]);
        $depths = $config->each('depths', 0);
        return new ResNetSpec(
            depths: Check::sizes('config.json', 'depths', $depths, count($depths), 1),
            widths: Check::sizes('config.json', 'hidden_sizes', $config->each('hidden_sizes', 0), count($depths), 1),
            hasBottlenecks: $config->choice('layer_type', ['bottleneck' => true, 'basic' => false], 'bottleneck'),
            stemWidth: $config->size('embedding_size', 64),
            halvesFirstStage: $config->flag('downsample_in_first_stage'),
            stridesFirst: $config->flag('downsample_in_bottleneck'),
        );
    }
}
