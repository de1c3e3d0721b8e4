<?php

declare(strict_types=1);

namespace Talario\Data\Transforms;

use Talario\Internal\Loading\TransformArguments;
use Talario\Internal\Loading\TransformStep;

/** Keeps the centre. An image that is too small is padded with black. */
final class CenterCrop extends Transform
{
    /** @param int|list<int> $size a square's side, or a height and a width */
    public function __construct(int|array $size)
    {
        $sides = TransformArguments::size('CenterCrop', $size);
        parent::__construct(new TransformStep('CenterCrop', ['size' => $sides], size: $sides));
    }
}
