<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Decision;

use Override;
use Talario\Classifier;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Estimators\Base\Model;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Tensor;

/**
 * The mean of the calibrated probabilities of one classifier or more.
 *
 * @internal
 */
final class CalibratedModel implements Model
{
    /** @param list<array{Classifier, Calibrator}> $members */
    public function __construct(
        private readonly array $members,
    ) {}

    public static function fromSaved(Saved $saved, string $method, int $classes): self
    {
        $member = static fn(Saved $one): array => [
            $one->classifier('estimator'),
            Calibrator::fromSaved($method, $one->parts('maps'), $classes),
        ];
        $members = array_map($member, $saved->parts('members'));
        return $members === [] ? throw new ArgumentException('members must not be empty') : new self($members);
    }

    /** @return list<Classifier> */
    public function estimators(): array
    {
        /** @var list<Classifier> */
        return array_column($this->members, 0);
    }

    #[Override]
    public function outputs(Dataset $rows): Tensor
    {
        $sum = Tensor::zeros([]);
        foreach ($this->members as [$estimator, $calibrator]) {
            $sum = $sum->add($calibrator->probabilities(Responses::scores($estimator, $rows)));
        }
        return $sum->div(count($this->members));
    }

    #[Override]
    public function toSaved(): array
    {
        $members = [];
        foreach ($this->members as [$estimator, $calibrator]) {
            $members[] = ['estimator' => $estimator, 'maps' => $calibrator->toSaved()];
        }
        return ['members' => $members];
    }
}
