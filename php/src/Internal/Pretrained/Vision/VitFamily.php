<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision;

use Override;
use Talario\Exception\FileException;
use Talario\Internal\Pretrained\Loader;

/**
 * A family of vision transformers.
 *
 * @internal
 * @extends ImageFamily<VitSpec>
 */
abstract class VitFamily extends ImageFamily
{
    /** @var string The class of image processor that transformers uses if the repository names none. */
    protected const PROCESSOR = '';

    #[Override]
    public function preprocessor(): ImagePreprocessor
    {
        $preprocessor = ProcessorConfig::read($this->repository, static::PROCESSOR, matchesPillow: true);
        [[$height, $width], $side] = [$preprocessor->crop, $this->spec->imageSize];
        $fits = $this->spec->resizesPositions
            ? min($height, $width) >= $this->spec->patchSize
            : [$height, $width] === [$side, $side];
        return $fits
            ? $preprocessor
            : throw new FileException(
                "its image processor gives {$width} by {$height} pixels, and the image_size in config.json is {$side}",
            );
    }

    #[Override]
    public function model(Loader $loader, ImagePreprocessor $preprocessor): ImageModel
    {
        return new VitClassifier($this->spec, $loader, $preprocessor->mean, $preprocessor->std);
    }
}
