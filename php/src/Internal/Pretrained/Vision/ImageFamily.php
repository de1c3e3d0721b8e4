<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision;

use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\LabelConfig;
use Talario\Internal\Pretrained\Loader;
use Talario\Internal\Pretrained\Vision\Families\Clip;
use Talario\Internal\Pretrained\Vision\Families\Dinov2;
use Talario\Internal\Pretrained\Vision\Families\TimmResNet;
use Talario\Internal\Pretrained\Vision\Families\TransformersResNet;
use Talario\Internal\Pretrained\Vision\Families\Vit;

/**
 * A family of image models. Each also reads its library's settings for images and labels.
 *
 * @internal
 * @template-covariant S of object
 * @extends Family<S>
 */
abstract class ImageFamily extends Family
{
    /** By `model_type`. */
    public const ALL = [
        'resnet' => TransformersResNet::class,
        'timm_wrapper' => TimmResNet::class,
        'vit' => Vit::class,
        'dinov2' => Dinov2::class,
        'clip' => Clip::class,
    ];

    abstract public function preprocessor(): ImagePreprocessor;

    /** The network, without its head. */
    abstract public function model(Loader $loader, ImagePreprocessor $preprocessor): ImageModel;

    /**
     * The labels, which are none if the model was published without a head.
     *
     * @param int $outputs how many its head has
     */
    public function labels(int $outputs): LabelEncoder
    {
        $config = $this->repository->config();
        $headless = [static::ARCHITECTURE . 'Model', static::ARCHITECTURE . 'ForMaskedImageModeling'];
        $hasHead = array_intersect($headless, $config->each('architectures', '')) === [];
        return $hasHead ? LabelConfig::read($config, 'id2label', $outputs) : new LabelEncoder([]);
    }

    /** @return array<string, mixed> the changes to config.json for a head with these labels */
    public function labelSettings(LabelEncoder $labels): array
    {
        return LabelConfig::forTransformers($labels, static::ARCHITECTURE . 'ForImageClassification');
    }
}
