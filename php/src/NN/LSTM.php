<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Recurrence;
use Talario\Internal\Layers\Recurrent;
use Talario\Tensor;

/** Long short-term memory (Hochreiter and Schmidhuber, 1997) over a sequence of shape [steps, batch, inputSize]. */
class LSTM extends Recurrent
{
    protected Recurrence $recurrence = Recurrence::Lstm;

    /**
     * @param ?list<Tensor> $hx `[$h, $c]`, each of shape [layers * directions, batch, size]; zeros by default
     * @return array{Tensor, list<Tensor>} `[$output, [$h, $c]]`
     */
    public function forward(Tensor $input, ?array $hx = null): array
    {
        return $this->run($input, $hx);
    }
}
