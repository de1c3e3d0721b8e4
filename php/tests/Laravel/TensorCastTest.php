<?php

declare(strict_types=1);

namespace Talario\Tests\Laravel;

use App\Customer;
use Illuminate\Support\Facades\DB;
use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Tensor;

final class TensorCastTest extends LaravelCase
{
    /** Databases hold values like this one, so it must never change. */
    private const STORED = 'talario.tensor:1:float32:2,2:AACAPwAAAMAAAAA/AABAQA==';

    protected function setUp(): void
    {
        parent::setUp();
        self::addCustomers(1);
    }

    private static function stored(mixed $text): Customer
    {
        DB::table('customers')->update(['embedding' => $text]);
        return Customer::first();
    }

    public function testTheStoredFormatIsFixed(): void
    {
        $values = [[1.0, -2.0], [0.5, 3.0]];
        Customer::first()->update(['embedding' => $values]);
        self::assertSame(self::STORED, DB::table('customers')->value('embedding'));
        $customer = self::stored(self::STORED);
        self::assertSame([$values, DType::Float32], [$customer->embedding->toArray(), $customer->embedding->dtype()]);
        self::assertSame($values, $customer->toArray()['embedding']);
        self::assertStringContainsString('"embedding":[[1,-2],[0.5,3]]', $customer->toJson());
        self::assertFalse($customer->isDirty());
    }

    public function testEveryBitComesBack(): void
    {
        $tensors = [
            Tensor::from([NAN, INF, -0.0, 1e-40]),
            Tensor::from(0.0),
            Tensor::zeros([0, 3]),
            Tensor::from([PHP_INT_MIN, PHP_INT_MAX]),
            Tensor::randn([2, 3], requiresGrad: true)->t(),
            ...array_map(static fn(DType $dtype) => Tensor::from([0, 1, 1])->to($dtype), DType::cases()),
        ];
        $facts = static fn(Tensor $tensor) => [$tensor->dtype(), $tensor->shape(), $tensor->toBytes()];
        foreach ($tensors as $tensor) {
            Customer::first()->update(['embedding' => $tensor]);
            self::assertSame($facts($tensor), $facts(Customer::first()->embedding));
        }
        Customer::first()->update(['embedding' => null]);
        self::assertSame([null, null], [DB::table('customers')->value('embedding'), Customer::first()->embedding]);
    }

    public function testAChangeInPlaceIsSaved(): void
    {
        $customer = self::stored(self::STORED);
        $customer->embedding->mul_(2);
        $customer->save();
        self::assertSame([[2.0, -4.0], [1.0, 6.0]], Customer::first()->embedding->toArray());
    }

    public function testBadValuesAreRefusedAndLeftAlone(): void
    {
        $cases = [
            '[1, 2]' => 'App\Customer::$embedding: the stored value is not a tensor',
            'talario.tensor:2:zstd' => 'in format 2, and this version reads only format 1',
            'talario.tensor:1:float64:1:AAAAAAAAAAA=' => 'its dtype is unknown',
            'talario.tensor:1:float32:-1:AACAPw==' => 'its shape is not a list of sizes',
            'talario.tensor:1:float32:1:AAC*Pw==' => 'not in base64',
            'talario.tensor:1:float32:99999999999999999999,9:AACAPw==' => 'damaged',
            'talario.tensor:1:float32:2000000000:AACAPw==' => 'damaged',
        ];
        for ($length = strlen('talario.tensor'); $length < strlen(rtrim(self::STORED, '=')); $length++) {
            $cases[substr(self::STORED, 0, $length)] = 'cut off by a column that is too short';
        }
        foreach ($cases as $text => $message) {
            self::assertThrows(ArgumentException::class, $message, static fn() => self::stored($text)->embedding);
        }
        $customer = self::stored(self::STORED);
        foreach (['1, 2', [[1.0], [2.0, 3.0]], ['a']] as $value) {
            $update = static fn() => $customer->update(['embedding' => $value]);
            self::assertThrows(ArgumentException::class, 'App\Customer::$embedding: ', $update);
        }
        self::assertSame(self::STORED, DB::table('customers')->value('embedding'));
    }
}
