<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Recurrence;
use Talario\Internal\Layers\Recurrent;
use Talario\Tensor;

/** A plain recurrent network (Elman, 1990) over a sequence of shape [steps, batch, inputSize]. */
class RNN extends Recurrent
{
    /** @param string $nonlinearity 'tanh' or 'relu' */
    public function __construct(
        int $inputSize,
        int $hiddenSize,
        int $numLayers = 1,
        public readonly string $nonlinearity = 'tanh',
        bool $bias = true,
        bool $batchFirst = false,
        float $dropout = 0.0,
        bool $bidirectional = false,
        ?string $device = null,
    ) {
        $this->recurrence = Recurrence::plain('RNN', $nonlinearity);
        parent::__construct(
            $inputSize,
            $hiddenSize,
            $numLayers,
            $bias,
            $batchFirst,
            $dropout,
            $bidirectional,
            0,
            $device,
        );
    }

    /**
     * @param ?Tensor $hx of shape [layers * directions, batch, hiddenSize]; zeros by default
     * @return array{Tensor, Tensor} `[$output, $h]`
     */
    public function forward(Tensor $input, ?Tensor $hx = null): array
    {
        [$output, $state] = $this->run($input, $hx);
        return [$output, $state[0]];
    }
}
