<?php

declare(strict_types=1);

namespace Talario\Internal\Optim;

use Talario\Internal\Modules\Members;
use Talario\Internal\Support\TypeCheck;
use Talario\NN\Module;
use Talario\Optim\Optimizer;
use Talario\Tensor;

/**
 * The oldest stored optimizer states count a module's constant tensors among its parameters. This takes them out.
 *
 * @internal
 */
final class Constants
{
    /**
     * @param array<array-key, mixed> $stateDict
     * @param array<array-key, Module> $models those that the optimizer's parameters may belong to
     * @return array<array-key, mixed>
     */
    public static function dropFrom(array $stateDict, Optimizer $optimizer, array $models): array
    {
        TypeCheck::like($stateDict, ['state' => [], 'param_groups' => []], 'loadStateDict: optimizer');
        foreach ($optimizer->paramGroups() as $index => $group) {
            /** @var array{state: array<int, mixed>, param_groups: array<int, array{params?: int|array<mixed>}>} $stateDict */
            $positions = (array) ($stateDict['param_groups'][$index]['params'] ?? []);
            if (count($positions) <= count($group->params)) {
                continue;
            }
            $listed = self::listed($group->params, $models);
            if (count($listed) === count($positions)) {
                $isParameter = static fn(Tensor $tensor): bool => in_array($tensor, $group->params, strict: true);
                $kept = array_intersect_key(array_values($positions), array_filter($listed, $isParameter));
                $dropped = array_filter(array_diff_key(array_values($positions), $kept), is_int(...));
                $stateDict['param_groups'][$index]['params'] = array_values($kept);
                $stateDict['state'] = array_diff_key($stateDict['state'], array_flip($dropped));
            }
        }
        return $stateDict;
    }

    /**
     * @param list<Tensor> $parameters
     * @param array<array-key, Module> $models
     * @return list<Tensor> the parameters and constants of the module that has exactly these parameters
     */
    private static function listed(array $parameters, array $models): array
    {
        foreach ($models as $model) {
            foreach ($model->modules() as $module) {
                if ($module->parameters() === $parameters) {
                    return array_values((new Members($module))->unbuffered());
                }
            }
        }
        return [];
    }
}
