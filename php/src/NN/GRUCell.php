<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Cell;
use Talario\Internal\Layers\Recurrence;
use Talario\Tensor;

/** One time step of a `GRU`. */
class GRUCell extends Cell
{
    protected Recurrence $recurrence = Recurrence::Gru;

    public function forward(Tensor $input, ?Tensor $hx = null): Tensor
    {
        return $this->advance($input, $hx)[0];
    }
}
