<?php

declare(strict_types=1);

namespace Talario\Tests;

use Closure;
use Talario\DType;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\AutogradException;
use Talario\ModelStore;
use Talario\NN;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\Optim\SGD;
use Talario\Tensor;
use Talario\Tests\Saved\Masked;
use Talario\Tests\Saved\Offset;

/**
 * Which of a module's tensors are trained and saved, and what a clone shares.
 *
 * @mago-expect lint:kan-defect Each test loops over its cases.
 */
final class ModuleRolesTest extends TestCase
{
    private const PARAMETERS = ['gain', 'layer.weight', 'layer.bias'];

    private static function step(Module $model): void
    {
        $optimizer = new SGD($model->parameters(), lr: 0.5);
        $model(Tensor::ones([3, 2]))->square()->sum()->backward();
        $optimizer->step();
    }

    public function testUnfreezingTrainsTheParametersAndNoConstant(): void
    {
        $model = new Masked();
        $model->gain->requiresGrad_(false);
        foreach ([$model->deepCopy(), clone $model, $model->to(DType::Float16)->to(DType::Float32)] as $each) {
            self::step($each->requiresGrad_(false)->requiresGrad_(true));
            self::assertSame(self::PARAMETERS, array_keys($each->namedParameters()));
            self::assertSame([0.25, 0.5], $each->mask->toArray());
            self::assertNotSame([1.0, 1.0], $each->gain->toArray());
        }
        $model->mask->requiresGrad_();
        self::step($model);
        self::assertNotSame([0.25, 0.5], $model->mask->toArray(), 'a tensor that is unfrozen itself is a parameter');
    }

    public function testAKeptActivationIsNeitherTrainedNorSaved(): void
    {
        $passes = [
            static fn(Module $model) => $model(Tensor::ones([3, 2])),
            static fn(Module $model) => Engine::noGrad(static fn() => $model(Tensor::ones([3, 2]))),
            static fn(Module $model) => Engine::noGrad(static fn() => $model(Tensor::ones([1, 2]))),
            static fn(Module $model) => $model->requiresGrad_(false)(Tensor::ones([3, 2])),
        ];
        foreach ($passes as $pass) {
            [$model, $list] = [new Masked(), new Offset(Tensor::ones([2], requiresGrad: true))];
            for ($round = 0; $round < 2; $round++) {
                array_map($pass, [$model, $list]);
                foreach ([$model, clone $model, $model->deepCopy()->to(DType::BFloat16)] as $each) {
                    self::assertSame(self::PARAMETERS, array_keys($each->requiresGrad_()->namedParameters()));
                    self::assertSame(['mask', 'projection', ...self::PARAMETERS], array_keys($each->stateDict()));
                }
                self::assertSame([['gain'], [$list->gain]], [array_keys($list->stateDict()), $list->parameters()]);
            }
        }
    }

    public function testAStateDictCarriesConstantsWhicheverModuleHasRun(): void
    {
        [$used, $fresh, $x] = [new Masked(), new Masked(), Tensor::ones([3, 2])];
        $expected = $used($x)->toArray();
        $fresh->loadStateDict($used->stateDict());
        $used->loadStateDict($fresh->stateDict());
        self::assertSame([$expected, $expected], [$fresh($x)->toArray(), $used($x)->toArray()]);
    }

    public function testWhatAPassUpdatesOrMakesOnceIsState(): void
    {
        $model = new class extends Module {
            public Tensor $running;
            public ?Tensor $first = null;
            public ?Tensor $weight = null;
            public ?Tensor $input = null;

            public function forward(Tensor $x): Tensor
            {
                $this->running = $this->running->lerp($x->detach(), 0.5);
                $this->first ??= $x->detach();
                $this->weight ??= Tensor::ones($x->shape(), requiresGrad: true);
                return ($this->input = $x)->mul($this->weight);
            }
        };
        $model->running = Tensor::zeros([2]);
        $model($x = Tensor::ones([2], requiresGrad: true));
        $model($x);
        self::assertSame(['running', 'first', 'weight'], array_keys($model->stateDict()));
        self::assertSame([$model->weight], $model->parameters());
    }

    public function testAComputedTensorIsAnActivationUnlessItMayBeAWeight(): void
    {
        $model = new class extends Module {
            public ?Tensor $last = null;
            public Tensor $weight;
        };
        $model->last = Tensor::ones([1], requiresGrad: true)->mul(2);
        self::assertSame([[], []], [$model->stateDict(), (clone $model)->stateDict()]);
        $model->weight = Tensor::ones([1], requiresGrad: true)->mul(0.02);
        self::assertThrows(AutogradException::class, 'must be a leaf', static fn() => new SGD($model->parameters()));
    }

    public function testWhatADirectForwardKeepsIsNeitherStateNorFrozen(): void
    {
        $models = [['mask', 'projection', ...self::PARAMETERS], ['gain']];
        foreach ([new Masked(), new Offset(Tensor::ones([2], requiresGrad: true))] as $at => $model) {
            $expected = $model->forward($x = Tensor::ones([3, 2]))->toArray();
            self::assertSame($models[$at], array_keys($model->requiresGrad_(false)->requiresGrad_()->stateDict()));
            self::assertSame($expected, ModelStore::fromString(ModelStore::toString($model))($x)->toArray());
        }
    }

    public function testABareForwardSavesOnlyWhatItReadsBack(): void
    {
        $model = new class extends Module {
            public Tensor $running;
            public ?Tensor $first = null;
            public ?Tensor $scale = null;
            public ?Tensor $input = null;
            protected array $maps = [];
            private ?Tensor $hidden = null;
            private ?Tensor $inTraining = null;
            private ?Tensor $byHelper = null;
            private bool $isReady = false;

            public function forward(Tensor $x): Tensor
            {
                [$this->input, $this->maps] = [$x, []];
                if (!$this->isReady) {
                    [$this->scale, $this->isReady] = [$x->abs(), true];
                }
                $this->first ??= $x->neg();
                $this->running = $this->blend($x);
                $this->hidden = $x->relu();
                foreach ([1, 2] as $power) {
                    $this->maps[] = $this->hidden->pow($power);
                }
                if ($this->training()) {
                    $this->inTraining = $x->exp();
                }
                return Tensor::stack($this->maps)->mul($this->scale);
            }

            private function blend(Tensor $x): Tensor
            {
                return $this->running->lerp($this->byHelper = $x->tanh(), 0.5);
            }
        };
        [$model->running, $masked, $offset] = [Tensor::zeros([2]), new Masked(), new Offset()];
        Engine::noGrad(static fn() => $model->forward(Tensor::ones([2])));
        self::assertSame(['running', 'first', 'scale'], array_keys($model->stateDict()));
        foreach ([Engine::noGrad(...), Engine::enableGrad(...)] as $mode) {
            $mode(static fn() => $offset->forward($masked->forward(Tensor::ones([3, 2]))));
            self::assertSame([[0.0, 0.0]], ModelStore::fromString(ModelStore::toString($masked))->last->toArray());
            self::assertSame([], ModelStore::fromString(ModelStore::toString($offset))->outputs);
        }
    }

    public function testWhatAChildKeepsIsNotSavedIfItsParentCallsForwardDirectly(): void
    {
        $model = new class extends Module {
            public function __construct(
                public Masked $always = new Masked(),
                public Offset $inTraining = new Offset(),
            ) {}

            public function forward(Tensor $x): Tensor
            {
                $x = $this->always->forward($x);
                return $this->training() ? $this->inTraining->forward($x) : $x;
            }
        };
        foreach ([false, false, false, true, true] as $mode) {
            Engine::noGrad(static fn() => $model->train($mode)(Tensor::ones([3, 2])));
            self::assertSame(['mask', 'projection', ...self::PARAMETERS], array_keys($model->always->stateDict()));
            self::assertSame([], $model->inTraining->stateDict());
        }
        self::assertSame([], ModelStore::fromString(ModelStore::toString($model->inTraining))->outputs);
        self::assertSame([1, 2], ModelStore::fromString(ModelStore::toString($model->always))->last->shape());
    }

    public function testAComputedTensorThatAScriptStoresIsSaved(): void
    {
        [$masked, $offset, $x] = [new Masked(), new Offset(), Tensor::ones([3, 2])];
        $masked->gain = $masked->gain->mul(0.5);
        $masked->mask = ($masked->layer)($x)->mean(0, keepdim: true);
        $offset->mean = $masked->mask;
        foreach ([$masked, $offset] as $model) {
            $loaded = ModelStore::fromString(ModelStore::toString($model));
            self::assertSame($model($x)->toArray(), $loaded($x)->toArray());
        }
    }

    public function testACloneSharesNothingThatTrainingChanges(): void
    {
        $original = new class extends Module {
            public array $links;
            public NN\BatchNorm1d $norm;
            public float $best = NAN;
            private readonly Linear $layer;
            private readonly Tensor $gain;
            private Closure $scale;
            private Closure $run;

            public function __construct()
            {
                [$this->layer, $this->norm] = [new Linear(2, 2), new NN\BatchNorm1d(2)];
                $this->gain = Tensor::ones([2], requiresGrad: true);
                [$this->scale, $this->links] = [$this->gain->mul(...), ['self' => $this, 'tied' => $this->gain]];
                $this->run = fn(Tensor $x): Tensor => ($this->scale)(($this->layer)(($this->norm)($x)));
            }

            public function forward(Tensor $x): Tensor
            {
                return ($this->run)($x);
            }
        };
        $reference = &$original->norm;
        [$before, $clone] = [json_encode($original->stateDict()), clone $original];
        self::assertSame([$before, $clone], [json_encode($clone->stateDict()), $clone->links['self']]);
        self::step($clone);
        self::assertSame([$before, $reference], [json_encode($original->stateDict()), $original->norm]);
        self::assertSame([], array_filter($original->parameters(), static fn($tensor) => $tensor->grad() !== null));
        self::assertSame($clone->namedParameters()['gain'], $clone->links['tied']);
        self::assertNotSame([1.0, 1.0], $clone->links['tied']->toArray());
    }

    public function testACopyThatWouldUseTheOriginalsWeightsIsRefused(): void
    {
        $model = new Offset($gain = Tensor::ones([2], requiresGrad: true));
        $model->extra = static fn(Tensor $x): Tensor => $x->mul($gain);
        foreach ([$model->deepCopy(...), static fn() => clone $model] as $copy) {
            self::assertThrows(ArgumentException::class, 'Offset::$extra has captured', $copy);
        }
    }
}
