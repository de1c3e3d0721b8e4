<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision;

use Override;
use Talario\Internal\Pretrained\Loader;

/**
 * A family of ResNets.
 *
 * @internal
 * @extends ImageFamily<ResNetSpec>
 */
abstract class ResNetFamily extends ImageFamily
{
    #[Override]
    public function model(Loader $loader, ImagePreprocessor $preprocessor): ImageModel
    {
        return new ResNet($this->spec, $loader, $preprocessor->mean, $preprocessor->std);
    }
}
