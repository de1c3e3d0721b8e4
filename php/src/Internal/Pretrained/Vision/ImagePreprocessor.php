<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision;

use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Internal\Loading\TransformChain;
use Talario\Internal\Loading\TransformStep;
use Talario\Internal\Support\MediaFile;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * Resizes and crops images as in the model's training, and holds the mean and deviation that normalise them.
 *
 * @internal
 */
final class ImagePreprocessor
{
    /** The mean and the standard deviation of each colour. */
    public const IMAGENET = [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]];

    /** Both are in pixel levels (0 to 255), and have shape [3, 1, 1]. */
    public readonly Tensor $mean;

    public readonly Tensor $std;

    private readonly TransformChain $transform;

    /**
     * @param list<int> $resize the length of the shorter side, a height and a width, or empty for no resizing
     * @param array{int, int} $crop the height and width of the centre that is kept
     * @param bool $roundsToEven whether half of an odd margin is rounded to even, as in timm, and not down
     * @param array{array<float>, array<float>} $normalization the mean and the standard deviation, of one or all colours
     * @param float $scale the factor that converts those to pixel levels
     * @param bool $matchesPillow whether resizing gives exactly Pillow's levels. Vision transformers are sensitive to a
     *     difference of one level. ResNets are not, and use faster arithmetic.
     */
    public function __construct(
        array $resize,
        public readonly array $crop,
        string $filter,
        bool $roundsToEven,
        array $normalization,
        float $scale = 255.0,
        bool $matchesPillow = false,
    ) {
        if ($resize !== [] && ($crop[0] > $resize[0] || $crop[1] > ($resize[1] ?? $resize[0]))) {
            throw new FileException('a crop_size or crop_pct that pads the resized image is not supported');
        }
        $levels = static fn(array $values): Tensor => Tensor::from(TypeCheck::like(
            count($values) === 1 ? array_fill(0, 3, reset($values)) : $values,
            [0.0, 0.0, 0.0],
            "the images' mean or std",
        ))->mul($scale)->reshape([3, 1, 1]);
        [$this->mean, $this->std] = [$levels($normalization[0]), $levels($normalization[1])];
        $size = match (count($resize)) {
            0 => 'never',
            1 => ['shorterSide' => $resize[0]],
            default => ['exactly' => [$resize[0], $resize[1]]],
        };
        $settings = [
            'resize' => $size,
            'crop' => $crop,
            'filter' => $filter,
            'roundsToEven' => $roundsToEven,
            'matchesPillow' => $matchesPillow,
        ];
        $this->transform = new TransformChain([new TransformStep('Preprocess', $settings, size: $crop)]);
    }

    /** A user's transforms, and then the model's own unless they give its size already. */
    public function after(TransformChain $first): TransformChain
    {
        if ($first->givesFloats) {
            throw new ArgumentException(
                'fineTune: the model normalises images itself; end the transforms before ToTensor',
            );
        }
        return (
            $first->size === $this->crop ? $first : new TransformChain([...$first->steps, ...$this->transform->steps])
        );
    }

    /**
     * @param array<array-key, mixed> $images each as `MediaFile` takes it
     * @return Tensor uint8 of shape [images, 3, height, width], on the CPU
     */
    public function read(array $images): Tensor
    {
        $pixels = Tensor::zeros([count($images), 3, ...$this->crop], DType::UInt8, 'cpu');
        foreach (array_keys($images) as $at => $key) {
            $image = new MediaFile($images[$key], "image '{$key}'");
            try {
                $pixels[$at] = $this->transform->apply($image);
            } catch (FileException $error) {
                throw $image->isPath
                    ? $error
                    : new FileException("{$error->getMessage()}, in image '{$key}'", previous: $error);
            }
        }
        return $pixels;
    }
}
