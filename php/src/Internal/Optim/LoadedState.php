<?php

declare(strict_types=1);

namespace Talario\Internal\Optim;

use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\TypeCheck;
use Talario\Optim\ParamGroup;
use Talario\Tensor;

/**
 * An optimizer's state dict, checked and copied.
 *
 * @internal
 */
final class LoadedState
{
    /** Keys of a PyTorch group that are not settings here: its implementation switches, and its schedules' bookkeeping. */
    private const NOT_SETTINGS = [
        'params',
        'param_names',
        'capturable',
        'differentiable',
        'foreach',
        'fused',
        'min_lr',
        'max_lr',
        'base_momentum',
        'max_momentum',
    ];

    /** @var list<array<string, mixed>> Each group's settings. */
    public array $settings = [];

    /** @var array<int, array<string, mixed>> Each parameter's state, by its object id. */
    public array $states = [];

    /**
     * @param array<array-key, mixed> $dict
     * @param list<ParamGroup> $groups
     * @param array<string, bool> $keys as `Optimizer::STATE_KEYS`
     */
    public function __construct(array $dict, array $groups, array $keys)
    {
        $example = ['state' => [], 'param_groups' => array_fill(0, count($groups), [])];
        /** @var array{state: array<array-key, mixed>, param_groups: list<array<array-key, mixed>>} $dict */
        $dict = TypeCheck::like($dict, $example, 'loadStateDict: optimizer');
        $states = $dict['state'];
        foreach ($groups as $index => $group) {
            $saved = $dict['param_groups'][$index];
            $this->settings[] = $group->parse(array_diff_key($saved, array_flip(self::NOT_SETTINGS)));
            $subject = "loadStateDict: optimizer[param_groups][{$index}][params]";
            $positions = TypeCheck::like($saved['params'] ?? null, array_keys($group->params), $subject);
            foreach ($group->params as $at => $parameter) {
                $subject = "loadStateDict: optimizer[state][{$positions[$at]}]";
                $state = self::checked(
                    TypeCheck::like($states[$positions[$at]] ?? [], [], $subject),
                    $keys,
                    $parameter,
                    $subject,
                );
                $this->states[spl_object_id($parameter)] = ParameterStates::copy($state);
                unset($states[$positions[$at]]);
            }
        }
        if ($states !== []) {
            $position = array_key_first($states);
            throw new ArgumentException("loadStateDict: optimizer[state][{$position}] belongs to no parameter");
        }
    }

    /**
     * @param array<array-key, mixed> $state
     * @param array<string, bool> $keys
     * @return array<string, mixed>
     */
    private static function checked(array $state, array $keys, Tensor $parameter, string $subject): array
    {
        if (min(count($keys), count($state)) === 0) {
            /** @var array<string, mixed> */
            return $state;
        }
        TypeCheck::keys($state, array_intersect_key($keys, array_filter($keys) + $state), $subject);
        $check = static fn(int|string $key, mixed $item): Tensor|int => $key === 'step'
            // PyTorch keeps the step in a float tensor.
            ? TypeCheck::count($item instanceof Tensor ? $item->item() : $item, "{$subject}[step]")
            : TypeCheck::tensor($item, $parameter, "{$subject}[{$key}]")->to(DType::Float32);
        /** @var array<string, mixed> */
        return array_combine(array_keys($state), array_map($check, array_keys($state), $state));
    }
}
