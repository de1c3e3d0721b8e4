<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision;

use Talario\Internal\Pretrained\Text\TransformerSpec;
use Talario\Internal\Support\Check;

/**
 * The architecture of a vision transformer, which reads a class token and then an image's square patches.
 *
 * @internal
 */
final class VitSpec
{
    /** How many patches along each side have a learned position. */
    public readonly int $grid;

    /**
     * @param bool $resizesPositions whether the positions are interpolated for images of another size
     * @param bool $hasFlatTokens whether the class token and the positions are stored without leading dimensions of 1
     */
    public function __construct(
        public readonly TransformerSpec $stack,
        public readonly int $imageSize,
        public readonly int $patchSize,
        public readonly PatchPooling $pooling = PatchPooling::First,
        public readonly bool $resizesPositions = false,
        public readonly bool $patchBias = true,
        public readonly bool $hasFlatTokens = false,
    ) {
        Check::between('config.json', 1, $imageSize, ['patch_size' => $patchSize]);
        $this->grid = intdiv($imageSize, $patchSize);
    }
}
