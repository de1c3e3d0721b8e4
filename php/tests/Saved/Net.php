<?php

declare(strict_types=1);

namespace Talario\Tests\Saved;

use Closure;
use Talario\NN\Buffer;
use Talario\NN\Dropout;
use Talario\NN\Init;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\NN\Sequential;
use Talario\Persistable;
use Talario\PersistsArguments;
use Talario\Tensor;

/** Keeps its members in each of the ways that a custom module may. */
final class Net extends Module implements Persistable
{
    use PersistsArguments;

    public readonly Sequential $body;
    public readonly Tensor $gain;
    public array $heads;
    private Closure $scale;

    #[Buffer(persistent: false)]
    private Tensor $offset;

    public function __construct(
        private readonly int $width,
        public Linear $input = new Linear(2, 3),
    ) {
        Init::zeros_($input->bias);
        $this->body = new Sequential(new Linear(3, $width), new Dropout(0.25));
        $this->gain = Tensor::randn([$width], requiresGrad: true);
        $this->heads = ['a' => [new Linear($width, 2), new Linear($width, 2)]];
        $this->offset = Tensor::arange(2.0);
        $this->scale = $this->gain->mul(...);
    }

    public function forward(Tensor $x): Tensor
    {
        $hidden = ($this->scale)(($this->body)(($this->input)($x)));
        return $this->heads['a'][0]($hidden) + $this->heads['a'][1]($hidden) + $this->offset;
    }
}
