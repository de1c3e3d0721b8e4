<?php

declare(strict_types=1);

namespace Talario\Data\Transforms;

use Talario\Exception\ArgumentException;
use Talario\Internal\Loading\TransformStep;

/** Makes an image grey, in one channel or in three equal ones. */
final class Grayscale extends Transform
{
    public function __construct(int $numOutputChannels = 1)
    {
        if ($numOutputChannels !== 1 && $numOutputChannels !== 3) {
            throw new ArgumentException("Grayscale: numOutputChannels must be 1 or 3, not {$numOutputChannels}");
        }
        parent::__construct(new TransformStep('Grayscale', ['isOneChannel' => $numOutputChannels === 1]));
    }
}
