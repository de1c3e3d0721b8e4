<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision;

use Talario\Internal\Pretrained\ClassificationModel;
use Talario\Tensor;

/**
 * A network for uint8 images of shape [images, 3, height, width].
 *
 * @internal
 */
abstract class ImageModel extends ClassificationModel
{
    /** A vector for each image. */
    abstract public function embed(Tensor $images): Tensor;
}
