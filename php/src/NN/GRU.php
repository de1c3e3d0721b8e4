<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Recurrence;
use Talario\Internal\Layers\Recurrent;
use Talario\Tensor;

/** Gated recurrent units (Cho et al., 2014) over a sequence of shape [steps, batch, inputSize]. */
class GRU extends Recurrent
{
    protected Recurrence $recurrence = Recurrence::Gru;

    public function __construct(
        int $inputSize,
        int $hiddenSize,
        int $numLayers = 1,
        bool $bias = true,
        bool $batchFirst = false,
        float $dropout = 0.0,
        bool $bidirectional = false,
        ?string $device = null,
    ) {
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
