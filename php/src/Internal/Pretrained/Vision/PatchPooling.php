<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision;

/**
 * What a vision transformer's head reads: the class token's vector, the mean of the patches' vectors, or both.
 *
 * @internal
 */
enum PatchPooling
{
    case First;
    case Mean;
    case Both;
}
