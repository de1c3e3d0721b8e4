<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Cell;
use Talario\Internal\Layers\Recurrence;
use Talario\Tensor;

/** One time step of an `RNN`. */
class RNNCell extends Cell
{
    /** @param string $nonlinearity 'tanh' or 'relu' */
    public function __construct(
        int $inputSize,
        int $hiddenSize,
        bool $bias = true,
        public readonly string $nonlinearity = 'tanh',
        ?string $device = null,
    ) {
        $this->recurrence = Recurrence::plain('RNNCell', $nonlinearity);
        parent::__construct($inputSize, $hiddenSize, $bias, $device);
    }

    public function forward(Tensor $input, ?Tensor $hx = null): Tensor
    {
        return $this->advance($input, $hx)[0];
    }
}
