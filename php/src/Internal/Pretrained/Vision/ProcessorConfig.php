<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision;

use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Support\Check;

/**
 * Reads the settings of an image processor of transformers.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each setting is a branch or two.
 */
final class ProcessorConfig
{
    private const HALVES = ['image_mean' => 0.5, 'image_std' => 0.5];

    private const CLIP = [
        'size' => ['shortest_edge' => 224],
        'do_center_crop' => true,
        'image_mean' => [0.481_454_66, 0.457_827_5, 0.408_210_73],
        'image_std' => [0.268_629_54, 0.261_302_58, 0.275_777_11],
    ];

    /** The defaults of each supported class. */
    private const CLASSES = [
        'ConvNext' => ['size' => ['shortest_edge' => 384], 'crop_pct' => 0.875, ...self::HALVES],
        'ViT' => ['size' => [224, 224], 'resample' => 2, ...self::HALVES],
        'DeiT' => ['size' => [256, 256], 'do_center_crop' => true, ...self::HALVES],
        'Beit' => ['size' => [224, 224], ...self::HALVES],
        'Bit' => self::CLIP,
        'CLIP' => self::CLIP,
    ];

    /** By Pillow's numbers. */
    private const FILTERS = [1 => 'lanczos', 2 => 'bilinear', 3 => 'bicubic', 5 => 'hamming'];

    /** From this size on, ConvNeXt's processor resizes an image to a square, and does not crop it. */
    private const SQUEEZED = 384;

    // @mago-format-ignore-next
    private const HARMLESS = [
        'crop_pct', 'data_format', 'device', 'disable_grouping', 'do_convert_rgb', 'do_reduce_labels',
        'feature_extractor_type', 'input_data_format', 'processor_class', 'reduce_labels', 'return_tensors',
    ];

    /** @param string $class the processor's class, if the file names none */
    public static function read(Repository $repository, string $class, bool $matchesPillow): ImagePreprocessor
    {
        $nested = $repository->config('processor_config.json', false)->part('image_processor');
        $config = $nested->keys() === [] ? $repository->config('preprocessor_config.json') : $nested;
        $defaults = self::defaults($config, $class);
        $levels = static fn(string $key): array => ($config->has($key) ? $config : $defaults)->each($key, 0.0);
        $normalization = [$levels('image_mean'), $levels('image_std')];
        $factor = $config->float('rescale_factor', 1 / 255);
        [$resize, $crop] = self::geometry($config, $defaults);
        $preprocessor = new ImagePreprocessor(
            $resize,
            $crop,
            $config->choice('resample', self::FILTERS, $defaults->size('resample', 3)),
            $config->flag('talario_rounds_to_even'),
            $config->flag('do_normalize', true) ? $normalization : [[0.0], [1.0]],
            $config->flag('do_rescale', true) ? 1 / $factor : 1.0,
            $matchesPillow,
        );
        $config->expect(['do_pad' => false]);
        $config->refuseOthers(self::HARMLESS);
        return $preprocessor;
    }

    /** The defaults of the processor's class. Older files call it a feature extractor. */
    private static function defaults(Config $config, string $class): Config
    {
        $key = $config->has('image_processor_type') ? 'image_processor_type' : 'feature_extractor_type';
        $suffixes = ['FeatureExtractor', 'ImageProcessor', 'Fast', 'Pil'];
        $class = str_replace($suffixes, '', $config->string($key, $class));
        /** @var array<string, array<string, mixed>> $classes */
        $classes = self::CLASSES;
        $advice = 'it may be that of ' . implode(' or ', array_keys($classes));
        return new Config($classes[$class] ?? throw $config->unsupported($key, $advice), $class);
    }

    /** @return array{list<int>, array{int, int}} what an image is resized to, and then cropped to */
    private static function geometry(Config $config, Config $defaults): array
    {
        $isSquare = $config->flag('default_to_square', !$defaults->part('size')->has('shortest_edge'));
        $resize = self::size($config->has('size') ? $config : $defaults, 'size', $isSquare);
        $crop = $config->has('crop_size') ? self::size($config, 'crop_size', true) : [224, 224];
        $crop = $config->flag('do_center_crop', $defaults->flag('do_center_crop')) ? $crop : null;
        $resize = $config->flag('do_resize', true) ? $resize : [];
        if ($resize !== [] && $defaults->has('crop_pct')) {
            $square = count($resize) === 1
                ? [$resize[0], $resize[0]]
                : throw $config->unsupported('size', 'it must be a shortest_edge');
            if ($square[0] >= self::SQUEEZED) {
                return [$square, self::expectFixed($config, $crop ?? $square)];
            }
            $share = $config->float('crop_pct', $defaults->float('crop_pct'));
            $resize = [(int) min($square[0] / $share, Check::MAX_SIZE)];
            $crop = ($crop ?? $square) === $square
                ? $square
                : throw $config->unsupported('crop_size', 'crop_pct crops already');
        }
        return [$resize, self::expectFixed($config, $crop ?? $resize)];
    }

    /**
     * @param list<int> $size
     * @return array{int, int}
     */
    private static function expectFixed(Config $config, array $size): array
    {
        if (count($size) !== 2) {
            $key = $size === [] ? 'do_resize' : 'size';
            throw $config->unsupported($key, 'without do_center_crop, images would differ in size');
        }
        return [$size[0], $size[1]];
    }

    /** @return list<int> the length of the shorter side, or a height and a width */
    private static function size(Config $config, string $key, bool $isSquare): array
    {
        if (!is_array($config->raw($key))) {
            return array_fill(0, $isSquare ? 2 : 1, $config->size($key));
        }
        $size = $config->part($key);
        $keys = match (true) {
            $size->has('shortest_edge') => ['shortest_edge'],
            $size->has('0') => ['0', '1'],
            default => ['height', 'width'],
        };
        $size->refuseOthers($keys);
        return array_map($size->size(...), $keys);
    }
}
