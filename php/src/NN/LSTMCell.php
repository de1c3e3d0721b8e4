<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Cell;
use Talario\Internal\Layers\Recurrence;
use Talario\Tensor;

/** One time step of an `LSTM`. */
class LSTMCell extends Cell
{
    protected Recurrence $recurrence = Recurrence::Lstm;

    /**
     * @param ?list<Tensor> $hx `[$h, $c]`; zeros by default
     * @return list<Tensor> the next `[$h, $c]`
     */
    public function forward(Tensor $input, ?array $hx = null): array
    {
        return $this->advance($input, $hx);
    }
}
